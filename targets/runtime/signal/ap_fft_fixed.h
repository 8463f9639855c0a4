/* The arithmetic of ap_fft_stages.h in fixed point. The file that includes it defines `scalar`, `product` and
 * FRACTION_BITS. Sums wrap, products round to nearest, and each stage divides by its radix. */

#define LARGEST ((scalar)(((uint32_t)1 << FRACTION_BITS) - 1))

static inline scalar rounded(product x) { return (scalar)((x + ((product)1 << (FRACTION_BITS - 1))) >> FRACTION_BITS); }
static inline scalar plus(scalar a, scalar b) { return (scalar)((uint32_t)a + (uint32_t)b); }
static inline scalar minus(scalar a, scalar b) { return (scalar)((uint32_t)a - (uint32_t)b); }
static inline scalar negated(scalar a) { return minus(0, a); }
static inline scalar half_sum(scalar a, scalar b) { return (scalar)((int32_t)((uint32_t)a + (uint32_t)b) >> 1); }
static inline scalar half_gap(scalar a, scalar b) { return (scalar)((int32_t)((uint32_t)a - (uint32_t)b) >> 1); }
#define NORMALISES 0
