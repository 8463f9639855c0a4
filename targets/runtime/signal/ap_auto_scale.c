#include "ap_auto_scale.h"

#include "ap_signal.h"

int ap_auto_scale(const ap_call *call) {
  const ap_auto_scale_params *p = call->params;
  const int16_t *in = ap_row(call, 0, 0);
  int16_t *out = ap_row(call, 1, 0);
  const int32_t count = p->count;
  int16_t peak = 0; /* as in TFLite Micro, a sample of -32768 wraps it, so the search starts again after that one */
  for (int32_t i = 0; i < count; i++) {
    const int32_t x = in[i];
    if (x > peak) {
      peak = (int16_t)x;
    } else if (-x > peak) {
      peak = (int16_t)-x;
    }
  }
  const int32_t shift = peak > 0 ? 14 - ap_top_bit((uint32_t)peak) : 0;
  for (int32_t i = 0; i < count; i++) out[i] = (int16_t)((uint32_t)in[i] << shift);
  *(int32_t *)ap_row(call, 2, 0) = shift;
  return 0;
}
