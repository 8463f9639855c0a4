#include "ap_pool.h"

int ap_pool_pixels(const ap_call *call, int32_t item_bytes, ap_pool_pixel *pool) {
  const ap_window *w = call->params;
  const int32_t pixel_bytes = w->channels * item_bytes;
  ap_distance own[AP_POOL_ROWS_ON_STACK];
  ap_distance *offsets = w->size_y > AP_POOL_ROWS_ON_STACK && w->height > AP_POOL_ROWS_ON_STACK ? call->scratch : own;
  ap_lanes patch;
  patch.row_offsets = offsets;
  patch.stride = pixel_bytes;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int32_t image = unit / w->out_height * w->height, y = unit % w->out_height * w->stride_y - w->pad_y;
    const int32_t top = y > 0 ? y : 0;
    const uint8_t *first = ap_row(call, 0, image + top);
    patch.rows = (y + w->size_y < w->height ? y + w->size_y : w->height) - top;
    offsets[0] = 0;
    for (int32_t i = 1; i < patch.rows; i++) {
      offsets[i] = (ap_distance)((uint8_t *)ap_row(call, 0, image + top + i) - first);
    }
    uint8_t *out = ap_row(call, 1, unit), *end = out + w->out_width * pixel_bytes;
    for (int32_t x = -w->pad_x; out != end; x += w->stride_x, out += pixel_bytes) {
      const int32_t left = x > 0 ? x : 0;
      patch.corner = first + left * pixel_bytes;
      patch.columns = (x + w->size_x < w->width ? x + w->size_x : w->width) - left;
      pool(w, &patch, out);
    }
  }
  return 0;
}
