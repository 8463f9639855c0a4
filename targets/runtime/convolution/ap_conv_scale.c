#include "ap_conv_scale.h"

#include "ap_conv_output.h"

AP_HOT void ap_conv_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out) {
  const ap_conv_params *p = call->params;
  const int32_t step = p->scale_step, low = p->low, high = p->high, zero = p->output_zero;
  const ap_scale *scale = (const ap_scale *)ap_data(call, p->scales) + channel * step;
  const int8_t *const end = out + count;
  if (scale->offset) {
    do {
      *out++ = (int8_t)merged_output((int32_t)*sums++, scale, low == zero ? 0 : INT32_MIN, low, high);
      scale += step;
    } while (out != end);
    return;
  }
  for (; out != end; scale += step) {
    *out++ = (int8_t)(zero + ap_clamp(ap_rescale((int32_t)*sums++, scale->multiplier, scale->shift), low - zero,
                                      high - zero));
  }
}
