#include "ap_mul_scaled.h"

static int multiply(const void *params, const void *a, const void *b, const void *unused, void *out) {
  const ap_mul_scaled_params p = *(const ap_mul_scaled_params *)params;
  (void)unused;
  for (int32_t i = 0; i < p.walk.count; i++) {
    int32_t first = ap_centred(&p.input[0], a, i * p.walk.input[0].step);
    ap_result_store(&p.result, out, i, first * ap_centred(&p.input[1], b, i * p.walk.input[1].step));
  }
  return 0;
}

int ap_mul_scaled(const ap_call *call) { return ap_broadcast_spans(call, multiply); }
