#include "ap_layer_s16x16.h"

#include "ap_dot.h"

typedef int16_t ap_weight;
#define AP_DOT dot_s16x16

AP_HOT static void dot_s16x16(int64_t *sums, const int16_t *input, const int16_t *weights, const ap_dot_shape *shape) {
  for (int32_t row = 0; row < shape->rows; row++) {
    const int16_t *weight = weights + row * shape->stride;
    int64_t sum = sums[row];
    for (const int16_t *value = input; value != input + shape->count;) sum += (int64_t)*value++ * *weight++;
    sums[row] = sum;
  }
}

#include "ap_layer_wide.h"

AP_HOT int ap_layer_s16x16(const ap_call *call) { return run_layer(call); }
