#include "ap_inverse_root.h"

#include "ap_fixed_functions.h"

int32_t ap_inverse_root(int32_t value, int32_t *shift) {
  *shift = 0;
  if (value <= 1) return INT32_MAX;
  for (*shift = -11; value >= 1 << 29; value /= 4) --*shift;
  const int32_t pairs = (ap_leading_zeros((uint32_t)value) - 1) / 2 - 1;
  const int32_t half = ap_rounding_shift(value << 2 * pairs >> 1, 1);
  int32_t estimate = 1 << 28;
  for (int step = 0; step < 5; step++) {
    int32_t cube = ap_saturating_shift(ap_doubling_high_mul(ap_doubling_high_mul(estimate, estimate), estimate), 6);
    estimate = ap_saturating_shift(ap_doubling_high_mul(3 << 27, estimate) - ap_doubling_high_mul(half, cube), 3);
  }
  estimate = ap_doubling_high_mul(estimate, AP_SQRT_HALF);
  for (*shift += pairs; *shift > 0; --*shift) estimate *= 2;
  return estimate;
}
