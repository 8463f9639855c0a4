#include "ap_div_scaled.h"

#include "ap_fixed_functions.h"
#include "ap_operation.h"

static int32_t quotient(const ap_result *result, int32_t dividend, uint32_t divisor) {
  const uint32_t magnitude = (uint32_t)(dividend < 0 ? ~dividend : dividend);
  const int32_t headroom = ap_leading_zeros(2 * magnitude + 1), zeros = ap_leading_zeros(divisor);
  const int32_t widened = (int32_t)((uint32_t)dividend << headroom);
  const int32_t ratio = ap_doubling_high_mul(widened, ap_reciprocal(divisor << zeros));
  const int32_t shift = 31 - zeros + headroom - result->shift;
  return shift > 31 ? 0 : ap_rounding_shift(ap_doubling_high_mul(ratio, result->multiplier), shift > 0 ? shift : 0);
}

static int divide(const void *params, const void *first, const void *second, const void *unused, void *out) {
  const ap_div_scaled_params *p = params;
  (void)unused;
  for (int32_t i = 0; i < p->walk.count; i++) {
    int32_t a = ap_centred(&p->input[0], first, i * p->walk.input[0].step);
    int32_t b = ap_centred(&p->input[1], second, i * p->walk.input[1].step);
    if (b == 0) return AP_DIVISION_BY_ZERO;
    if (b < 0) a = -a, b = -b;
    ap_store(p->result.type, out, i, ap_result_clamp(&p->result, quotient(&p->result, a, (uint32_t)b)));
  }
  return 0;
}

int ap_div_scaled(const ap_call *call) { return ap_broadcast_spans(call, divide); }
