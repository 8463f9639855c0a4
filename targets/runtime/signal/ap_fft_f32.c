#include "ap_fft_f32.h"

typedef float scalar;
typedef float product;

static inline scalar rounded(product x) { return x; }
static inline scalar plus(scalar a, scalar b) { return a + b; }
static inline scalar minus(scalar a, scalar b) { return a - b; }
static inline scalar negated(scalar a) { return -a; }
static inline scalar half_sum(scalar a, scalar b) { return (a + b) * 0.5f; }
static inline scalar half_gap(scalar a, scalar b) { return (a - b) * 0.5f; }
#define LARGEST 1.0f
#define MULTIPLYING static inline
#define NORMALISES 1

#include "ap_fft_stages.h"

int ap_fft_f32(const ap_call *call) { return transform(call); }
