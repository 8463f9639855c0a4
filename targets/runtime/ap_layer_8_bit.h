/* The general layer's arithmetic on 8-bit activations. The including file defines ap_value and AP_DOT. */
#ifndef AP_LAYER_8_BIT_H
#define AP_LAYER_8_BIT_H

#include "ap_dot.h"
#include "ap_fixed_point.h"
#include "ap_layer.h"

typedef int8_t ap_weight;
typedef uint32_t ap_sum;
typedef uint32_t ap_part;

#define AP_INPUT_ZERO(layer) ((layer)->quantization.input_zero)
#define AP_WEIGHT_ZERO(layer) ((layer)->quantization.weight_zero)

static void finish(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count, ap_value *output) {
  const ap_layer_quantization *q = &patch->layer->quantization;
  const int32_t low = q->low, high = q->high, zero = q->output_zero;
  const int32_t *bias = (const int32_t *)patch->bias + channel, *scale = patch->scales + 2 * channel;
  for (const ap_sum *end = sums + count; sums != end; scale += 2) {
    int32_t value = ap_rescale_sum((int32_t)(*sums++ + (uint32_t)*bias++), scale[0], scale[1]);
    *output++ = (ap_value)(ap_clamp(value, low, high) + zero);
  }
}

#include "ap_layer_pixel.h"

#endif
