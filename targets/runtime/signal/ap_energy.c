#include "ap_energy.h"

int ap_energy(const ap_call *call) {
  const ap_energy_params *p = call->params;
  const int16_t *in = ap_row(call, 0, 0);
  uint32_t *out = ap_row(call, 1, 0);
  const int32_t end = p->end;
  ap_fill_bytes(out, 0, (size_t)p->first * sizeof *out);
  for (int32_t bin = p->first; bin < end; bin++) {
    const int32_t re = in[2 * bin], im = in[2 * bin + 1];
    out[bin] = (uint32_t)(re * re) + (uint32_t)(im * im);
  }
  ap_fill_bytes(out + end, 0, (size_t)(p->count - end) * sizeof *out);
  return 0;
}
