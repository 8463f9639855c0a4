#include "ap_broadcast.h"

static const uint8_t *input_row(const ap_call *call, const ap_broadcast_route *route, int slot, int32_t unit) {
  const int32_t units_per_row = route->units_per_row[slot];
  return ap_row(call, slot, units_per_row > 1 ? unit / units_per_row : unit);
}

int ap_broadcast_spans(const ap_call *call, ap_span *span) {
  const ap_broadcast *walk = call->params;
  const ap_broadcast_route *route = ap_data(call, walk->route);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    uint8_t *out = ap_row(call, route->inputs, unit);
    const uint8_t *row_a = input_row(call, route, 0, unit), *row_b = input_row(call, route, 1, unit);
    const uint8_t *row_c = route->inputs > 2 ? input_row(call, route, 2, unit) : ap_data(call, 0);
    for (int32_t block = 0; block < route->blocks; block++) {
      const uint8_t *a = row_a, *b = row_b, *c = row_c;
      const int32_t *axis = ap_data(call, route->axes);
      for (int32_t left = route->axis_count, rest = unit * route->blocks + block; left > 0; left--, axis += 4) {
        int32_t index = rest % axis[0];
        rest /= axis[0];
        a += index * axis[1], b += index * axis[2], c += index * axis[3];
      }
      for (int32_t left = route->repeats; left > 0; left--, out += walk->span_bytes) {
        int status = span(walk, a, b, c, out);
        if (status) return status;
        a += route->repeat_bytes[0], b += route->repeat_bytes[1], c += route->repeat_bytes[2];
      }
    }
  }
  return 0;
}
