#include "ap_helium_pixels.h"

AP_HOT static void multiply_copies(const ap_call *call, const int8_t *const *in, int8_t *const *out,
                                   int32_t pixels, void *scratch) {
  const ap_conv_params *p = call->params;
  const ap_helium_layer layer = ap_helium_layer_of(call, p->run_depth);
  const int32_t count = layer.run_bytes, slot_bytes = ap_helium_slot_bytes(count);
  int8_t *const second = (int8_t *)scratch + slot_bytes;
  const int8_t *const copies[2] = {scratch, second};
  for (; pixels > 0; pixels -= 2, in += 2, out += 2) {
    const int32_t taken = pixels > 1 ? 2 : 1;
    ap_helium_copy(scratch, in[0], count);
    if (taken > 1) ap_helium_copy(second, in[1], count);
    ap_helium_loops_of(p)(&layer, copies, out, taken);
  }
}

AP_HOT int ap_helium_pixels(const ap_call *call) { return ap_conv_by_pixels(call, ap_helium_multiply_pixels); }

AP_HOT int ap_helium_copied_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply_copies); }
