#include "ap_conv_scale.h"

/* a * b / 2^32, rounded down. Thumb-1 has no long multiplication, and its library's computes all 64 bits. */
static inline int32_t high_product(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__)
  const int32_t a_low = a & 0xFFFF, b_low = b & 0xFFFF;
  const int32_t middle = (a >> 16) * b_low + (int32_t)((uint32_t)a_low * (uint32_t)b_low >> 16);
  return (a >> 16) * (b >> 16) + (middle >> 16) + ((a_low * (b >> 16) + (middle & 0xFFFF)) >> 16);
#else
  return (int32_t)((int64_t)a * b >> 32);
#endif
}

void ap_conv_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out) {
  const ap_conv_params *p = call->params;
  const int32_t step = p->scale_step, low = p->low, high = p->high;
  const ap_scale *scale = (const ap_scale *)ap_data(call, p->scales) + channel * step;
  const int8_t *const end = out + count;
  if (scale->offset) {
    do {
      const int32_t halves = high_product((int32_t)(*sums++ << 2), scale->multiplier);
      *out++ = (int8_t)ap_clamp((halves + 2 * (halves >> 31) + scale->offset) >> scale->shift, low, high);
      scale += step;
    } while (out != end);
    return;
  }
  for (const int32_t zero = p->output_zero; out != end; scale += step) {
    const int32_t scaled = ap_rescale((int32_t)*sums++, scale->multiplier, scale->shift);
    *out++ = (int8_t)(ap_clamp(scaled, low - zero, high - zero) + zero);
  }
}
