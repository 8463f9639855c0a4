#include "ap_prelu_scaled.h"

static int prelu(const void *params, const void *in, const void *slopes, const void *unused, void *out) {
  const ap_prelu_scaled_params p = *(const ap_prelu_scaled_params *)params;
  (void)unused;
  for (int32_t i = 0; i < p.walk.count; i++) {
    int32_t x = ap_centred(&p.input[0], in, i * p.walk.input[0].step);
    const ap_result *side = x >= 0 ? &p.above : &p.below;
    if (x < 0) x *= ap_centred(&p.input[1], slopes, i * p.walk.input[1].step);
    ap_result_store(side, out, i, x);
  }
  return 0;
}

int ap_prelu_scaled(const ap_call *call) { return ap_broadcast_spans(call, prelu); }
