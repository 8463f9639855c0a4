#include "ap_lines.h"

int ap_map_lines(const ap_call *call, ap_map_row *line) {
  const ap_lines *lines = call->params;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const uint8_t *in = ap_row(call, 0, unit);
    uint8_t *out = ap_row(call, 1, unit);
    for (int32_t left = lines->count; left > 0; left--) {
      line(call, in, out);
      in += lines->depth * lines->in_bytes;
      out += lines->depth * lines->out_bytes;
    }
  }
  return 0;
}
