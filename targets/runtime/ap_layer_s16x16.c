#include "ap_layer_s16x16.h"

typedef int16_t ap_weight;
#define AP_DOT dot_s16x16

static void dot_s16x16(int64_t sums[4], const int16_t *input, const int16_t *weights, int32_t stride, int32_t count) {
  for (int lane = 0; lane < (stride ? 4 : 1); lane++) {
    int64_t sum = sums[lane];
    for (int32_t i = 0; i < count; i++) sum += (int64_t)input[i] * weights[lane * stride + i];
    sums[lane] = sum;
  }
}

#include "ap_layer_16_bit.h"

int ap_layer_s16x16(const ap_call *call) { return run_layer(call); }
