#include "ap_reduction.h"

int ap_reduce_groups(const ap_call *call, ap_reduce_part *reduce) {
  const ap_reduction *walk = call->params;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const uint8_t *in = ap_row(call, 0, unit);
    const int32_t part = unit % walk->parts;
    if (part < walk->parts - 1) {
      reduce(call, in, part, NULL);
      continue;
    }
    uint8_t *out = ap_row(call, 1, unit / walk->parts);
    for (int32_t left = walk->groups; left > 0; left--) {
      reduce(call, in, part, out);
      in += walk->slices * walk->lanes * walk->in_bytes;
      out += walk->lanes * walk->out_bytes;
    }
  }
  return 0;
}
