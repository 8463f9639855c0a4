#include "ap_depthwise_accumulate.h"

int ap_depthwise_accumulate(const ap_call *call) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t channels = w->channels;
  ap_sum *sums = call->scratch;
  for (int32_t column = 0, x = -w->pad_x; column < w->out_width; column++, x += w->stride_x, sums += channels) {
    const int8_t *weights = (const int8_t *)ap_data(call, p->weights) + call->first * w->size_x * channels;
    if (call->first == 0) ap_copy_bytes(sums, ap_data(call, p->bias), (size_t)channels * sizeof *sums);
    for (int32_t y = call->first; y < call->end; y++) {
      const int8_t *row = ap_row(call, 0, y);
      for (int32_t tap_x = 0; tap_x < w->size_x; tap_x++, weights += channels) {
        const int8_t *in = ap_conv_pixel(call, row, x + tap_x * w->dilation_x);
        for (int32_t c = 0; c < channels; c++) sums[c] += (ap_sum)(in[c] * weights[c]);
      }
    }
    if (call->end == w->height) ap_conv_finish(call, sums, 0, channels, (int8_t *)ap_row(call, 1, 0) + column * channels);
  }
  return 0;
}
