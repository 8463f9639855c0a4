#include "ap_conv_scale.h"

#include "ap_conv_output.h"

void ap_conv_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out) {
  const ap_conv_params *p = call->params;
  const int32_t step = p->scale_step, low = p->low, high = p->high;
  const ap_scale *scale = (const ap_scale *)ap_data(call, p->scales) + channel * step;
  const int8_t *const end = out + count;
  if (scale->offset) {
    const int32_t floor_sum = low == p->output_zero ? 0 : INT32_MIN;
    do {
      *out++ = (int8_t)merged_output((int32_t)*sums++, scale, floor_sum, low, high);
      scale += step;
    } while (out != end);
    return;
  }
  for (const int32_t zero = p->output_zero; out != end; scale += step) {
    const int32_t scaled = ap_rescale((int32_t)*sums++, scale->multiplier, scale->shift);
    *out++ = (int8_t)(ap_clamp(scaled, low - zero, high - zero) + zero);
  }
}
