#include "ap_softmax.h"

#include "ap_config.h"
#include "ap_fixed_functions.h"

/* What takes an input to its share of the output's range. */
typedef struct {
  const uint32_t *table;
  uint32_t largest, reciprocal;
  int32_t shift; /* at most 31 */
  int32_t low;
} shares;

/* Both roundings are one addend. */
static inline int32_t share_of(shares s, uint8_t value, uint32_t most) {
  const uint64_t product = (uint64_t)s.table[(uint8_t)(s.largest - value)] * (2 * s.reciprocal);
  const uint32_t steps = ((uint32_t)(product >> 32) + ((uint32_t)product >> 31) + (1u << (s.shift - 1))) >> s.shift;
  return (int32_t)(steps < most ? steps : most) + s.low;
}

static inline void store_bytes(shares s, const uint8_t *in, int32_t depth, uint8_t *out) {
#if AP_CPU_CORTEX_M55
  __asm__ volatile(
      "ldm %[shares], {r8-r12}\n"
      "vdup.32 q2, r9\n"
      "rsb r11, r11, #0\n"
      "dlstp.32 lr, %[depth]\n"
      "1: vldrb.u32 q0, [%[in]], #4\n"
      "vsub.i8 q0, q2, q0\n"
      "vldrw.u32 q1, [r8, q0, uxtw #2]\n"
      "vqrdmulh.s32 q1, q1, r10\n"
      "vrshl.u32 q1, r11\n"
      "vqmovnb.u16 q1, q1\n"
      "vadd.i32 q1, q1, r12\n"
      "vstrb.32 q1, [%[out]], #4\n"
      "letp lr, 1b"
      : [in] "+&l"(in), [out] "+&l"(out)
      : [shares] "r"(&s), [depth] "r"(depth)
      : "r8", "r9", "r10", "r11", "r12", "lr", "q0", "q1", "q2", "memory");
#else
  const uint8_t *end = in + depth;
  do *out++ = (uint8_t)share_of(s, *in++, UINT8_MAX);
  while (in != end);
#endif
}

static void softmax(const ap_call *call, const void *from, void *to) {
  const ap_softmax_params *p = call->params;
  const uint32_t *table = ap_data(call, p->exp.table);
  const uint8_t *in = from;
  const int32_t depth = p->lines.depth;
  const uint32_t largest = ap_largest_byte(in, depth, p->exp.flip), sum = ap_sum_exponentials(table, in, depth, largest);
  const int32_t headroom = ap_leading_zeros(sum);
  shares s = {table, largest, (uint32_t)ap_reciprocal(sum << headroom), 43 - headroom - 8 * p->lines.out_bytes, p->low};
  if (s.shift > 31) s.shift = 31, s.reciprocal = 0;
  if (p->lines.out_bytes == 1) {
    store_bytes(s, in, depth, to);
  } else {
    for (int32_t i = 0; i < depth; i++) ((int16_t *)to)[i] = (int16_t)share_of(s, in[i], UINT16_MAX);
  }
}

int ap_softmax(const ap_call *call) { return ap_map_lines(call, softmax); }
