#include "ap_helium_patches.h"

static inline void gather(const ap_call *call, int32_t slot, int32_t at, const int8_t *from, int32_t count,
                          int32_t pixels, int32_t step) {
  const ap_conv_params *p = call->params;
  const int32_t slot_bytes = ap_helium_slot_bytes(p->window.size_y * p->run_depth);
  ap_helium_copy((int8_t *)call->scratch + slot * slot_bytes + at, slot_bytes, from, step, count, pixels);
}

static void multiply(const ap_call *call, int8_t *const *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const ap_helium_layer layer = ap_helium_layer_of(call, p->window.size_y * p->run_depth);
  const int8_t *in[AP_MAX_TILE];
  for (int32_t i = 0; i < pixels; i++) in[i] = (const int8_t *)call->scratch + i * ap_helium_slot_bytes(layer.run_bytes);
  ap_helium_multiply(&layer, in, out, pixels);
}

int ap_helium_patches(const ap_call *call) { return ap_conv_by_patches(call, gather, multiply); }
