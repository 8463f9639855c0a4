#include "ap_pool_stored.h"

#include "ap_element.h"
#include "ap_sum_finish.h"

static void pool(const void *params, const ap_lanes *patch, void *out) {
  const ap_pool_stored_params *p = params;
  const int32_t channels = p->window.channels, span = patch->columns * channels, type = p->type;
  for (int32_t lane = 0; lane < channels; lane++) {
    uint32_t sum = 0;
    int32_t largest = p->low;
    for (int32_t row = 0; row < patch->rows; row++) {
      const uint8_t *in = patch->corner + patch->row_offsets[row];
      for (int32_t at = lane; at < span; at += channels) {
        int32_t value = ap_load(type, in, at);
        sum += (uint32_t)value;
        if (value > largest) largest = value;
      }
    }
    int32_t result = p->kind == AP_POOL_MAX ? largest : ap_rounding_divide((int32_t)sum, patch->rows * patch->columns);
    ap_store(type, out, lane, ap_clamp(result, p->low, p->high));
  }
}

int ap_pool_stored(const ap_call *call) {
  const ap_pool_stored_params *p = call->params;
  return ap_pool_pixels(call, p->type == AP_TYPE_INT16 ? 2 : 1, pool);
}
