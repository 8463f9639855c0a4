#include "ap_conv_scale.h"

void ap_conv_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out) {
  const ap_conv_params *p = call->params;
  const int32_t step = p->scale_step, zero = p->output_zero, low = p->low - zero, high = p->high - zero;
  const ap_scale *scale = (const ap_scale *)ap_data(call, p->scales) + channel * step;
  for (const int8_t *end = out + count; out != end; scale += step) {
    *out++ = (int8_t)(ap_clamp(ap_rescale((int32_t)*sums++, scale->multiplier, scale->shift), low, high) + zero);
  }
}
