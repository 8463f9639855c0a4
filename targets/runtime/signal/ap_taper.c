#include "ap_taper.h"

#include "ap_signal.h"

int ap_taper(const ap_call *call) {
  const ap_taper_params *p = call->params;
  const int16_t *in = ap_row(call, 0, 0), *weights = ap_row(call, 1, 0);
  int16_t *out = ap_row(call, 2, 0);
  const int32_t size = p->size, shift = p->shift;
  for (int32_t window = 0; window < p->windows; window++) {
    for (int32_t i = 0; i < size; i++) *out++ = ap_saturated_sample((int32_t)*in++ * weights[i] >> shift);
  }
  return 0;
}
