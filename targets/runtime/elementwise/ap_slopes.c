#include "ap_slopes.h"

static void rescale(const ap_call *call, const void *in, void *out) {
  const ap_slopes_params p = *(const ap_slopes_params *)call->params;
  for (int32_t i = 0; i < p.count; i++) {
    int32_t x = ap_centred(&p.input, in, i);
    if (x >= 0) {
      x = ap_rescale(x, p.above.multiplier, p.above.shift);
    } else {
      x = p.below_sign * ap_rescale(x, p.below_multiplier, p.below_shift);
    }
    ap_store(p.above.type, out, i, ap_result_clamp(&p.above, x));
  }
}

int ap_slopes(const ap_call *call) { return ap_map_rows(call, rescale); }
