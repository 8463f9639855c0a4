#include "ap_layer_f32.h"

#include "ap_dot_f32.h"

typedef float ap_value, ap_weight, ap_sum, ap_part;

#define AP_INPUT_ZERO(layer) ((void)(layer), 0)
#define AP_WEIGHT_ZERO(layer) ((void)(layer), 0)
#define AP_DOT ap_dot_f32

AP_HOT static void finish(const ap_patch *patch, const float *sums, int32_t channel, int32_t count, float *output) {
  const float *bias = (const float *)patch->bias + channel, low = patch->layer->low, high = patch->layer->high;
  for (const float *end = sums + count; sums != end;) {
    float value = *sums++ + *bias++;
    *output++ = value < low ? low : value > high ? high : value;
  }
}

#include "ap_layer_f32_tile.h"

#include "ap_layer_pixel.h"

AP_HOT int ap_layer_f32(const ap_call *call) { return run_layer(call); }
