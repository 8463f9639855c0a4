#include "ap_resize_nearest.h"

#include "ap_runs.h"

int ap_resize_nearest(const ap_call *call) {
  const ap_resize_nearest_params *p = call->params;
  const int32_t *rows = ap_data(call, p->rows), *columns = ap_data(call, p->columns);
  const int32_t pixel_bytes = p->pixel_bytes;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int32_t y = unit % p->out_height, lap = ap_resize_lap(&p->repeat, y);
    const int32_t first_row = unit / p->out_height * p->height + lap * p->repeat.advance;
    const uint8_t *in = ap_row(call, 0, first_row + rows[y - lap * p->repeat.period]);
    uint8_t *out = ap_row(call, 1, unit);
    for (int32_t x = 0; x < p->out_width; x++, out += pixel_bytes) {
      ap_copy_run(out, in + columns[x] * pixel_bytes, pixel_bytes);
    }
  }
  return 0;
}
