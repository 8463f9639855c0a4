#include "ap_helium_pixels.h"

static void multiply(const ap_call *call, const int8_t *const *in, int8_t *const *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const ap_helium_layer layer = ap_helium_layer_of(call, p->run_depth);
  ap_helium_multiply(&layer, in, out, pixels);
}

int ap_helium_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply); }
