/* Functions in 32-bit fixed point, rounding at each step as TensorFlow Lite's kernels do. A Qn value has n fraction
 * bits.
 */
#ifndef AP_FIXED_FUNCTIONS_H
#define AP_FIXED_FUNCTIONS_H

#include "ap_fixed_point.h"

enum { AP_SQRT_HALF = 1518500250 }; /* in Q31 */

/* Of a value other than 0. */
static inline int32_t ap_leading_zeros(uint32_t value) {
#if defined(__GNUC__)
  return __builtin_clzl(value) - (int32_t)(8 * sizeof(long) - 32);
#else
  int32_t zeros = 0;
  for (; !(value >> 31); value <<= 1) zeros++;
  return zeros;
#endif
}

static inline int32_t ap_saturating_shift(int32_t value, int32_t bits) {
  int32_t shifted = (int32_t)((uint32_t)value << bits);
  return shifted >> bits == value ? shifted : INT32_MAX ^ (value >> 31);
}

/* 2^31 / x in Q31, for x of at least 2^31: three Newton steps in Q29, from 48/17 - 32/17 * x / 2^32. */
static inline int32_t ap_reciprocal(uint32_t x) {
  const int32_t half = (int32_t)(x >> 1);
  int32_t estimate = 1515870810 + ap_doubling_high_mul(half, -1010580540);
  for (int step = 0; step < 3; step++) {
    estimate += 4 * ap_doubling_high_mul(estimate, (1 << 29) - ap_doubling_high_mul(half, estimate));
  }
  return ap_saturating_shift(estimate, 1);
}

#endif
