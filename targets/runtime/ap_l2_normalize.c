#include "ap_l2_normalize.h"

#include "ap_fixed_functions.h"

/* 1 / sqrt(value) as a multiplier and a shift, by five Newton steps in Q28. */
static int32_t inverse_root(int32_t value, int32_t *shift) {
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

static void normalize(const ap_call *call, const void *in, void *out) {
  const ap_l2_normalize_params p = *(const ap_l2_normalize_params *)call->params;
  const int is_signed = p.input.type == AP_TYPE_INT8;
  int32_t sum = 0, shift;
  for (int32_t i = 0; i < p.lines.depth; i++) {
    int32_t x = ap_centred(&p.input, in, i);
    sum = sum < INT32_MAX - x * x ? sum + x * x : INT32_MAX;
  }
  const int32_t multiplier = inverse_root(sum, &shift);
  for (int32_t i = 0; i < p.lines.depth; i++) {
    int32_t x = ap_centred(&p.input, in, i);
    x = ap_rescale(is_signed ? x : 128 * x, multiplier, is_signed ? shift + 7 : shift);
    ((uint8_t *)out)[i] = (uint8_t)(ap_clamp(x, -128, 127) + (is_signed ? 0 : 128));
  }
}

int ap_l2_normalize(const ap_call *call) { return ap_map_lines(call, normalize); }
