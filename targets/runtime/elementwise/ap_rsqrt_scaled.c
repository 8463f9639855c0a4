#include "ap_rsqrt_scaled.h"

#include "ap_inverse_root.h"

static void invert(const ap_call *call, const void *in, void *out) {
  const ap_rsqrt_scaled_params *p = call->params;
  for (int32_t i = 0; i < p->count; i++) {
    int32_t x = ap_centred(&p->input, in, i), shift;
    if (x > 0) {
      int32_t multiplier = ap_inverse_root(x, &shift);
      ap_result_store(&p->result, out, i, ap_rescale(1, multiplier, shift + 20));
    } else {
      ap_store(p->result.type, out, i, p->result.high);
    }
  }
}

int ap_rsqrt_scaled(const ap_call *call) { return ap_map_rows(call, invert); }
