/* The general layer's arithmetic on int16 with 64-bit sums. The including file defines ap_weight and AP_DOT. */
#ifndef AP_LAYER_WIDE_H
#define AP_LAYER_WIDE_H

#include "ap_dot.h"
#include "ap_fixed_point.h"
#include "ap_layer.h"

typedef int16_t ap_value;
typedef int64_t ap_sum;
typedef int32_t ap_part;

#define AP_INPUT_ZERO(layer) ((void)(layer), 0)
#define AP_WEIGHT_ZERO(layer) ((void)(layer), 0)

AP_HOT static void finish(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count, ap_value *output) {
  const ap_layer_quantization *q = &patch->layer->quantization;
  const int32_t low = q->low, high = q->high, *multiplier = patch->scales + channel;
  const int32_t *shift = multiplier + patch->layer->out_channels;
  const ap_sum *end = sums + count;
  if (q->rounding == AP_ROUND_WIDE) {
    for (const uint64_t *bias = (const uint64_t *)patch->bias + channel; sums != end;) {
      const int32_t value = ap_rescale_wide((uint64_t)*sums++ + *bias++, *multiplier++, *shift++);
      *output++ = (ap_value)ap_clamp(value, low, high);
    }
  } else {
    for (const uint32_t *bias = (const uint32_t *)patch->bias + channel; sums != end;) {
      const int32_t value = ap_rescale_sum((int32_t)((uint32_t)*sums++ + *bias++), *multiplier++, *shift++);
      *output++ = (ap_value)ap_clamp(value, low, high);
    }
  }
}

#include "ap_layer_pixel.h"

#endif
