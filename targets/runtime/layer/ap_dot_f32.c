#include "ap_dot_f32.h"

#include "ap_dot_f32_loops.h"

AP_HOT void ap_dot_f32(float *sums, const float *input, const float *weights, const ap_dot_shape *shape) {
  const int32_t rows = shape->rows, count = shape->count, stride = shape->stride;
  int32_t row = 0;
  for (; row + 4 <= rows; row += 4) add_four_rows(sums + row, input, weights + row * stride, stride, count);
  for (; row < rows; row++) {
    const float *weight = weights + row * stride;
    float sum = sums[row];
    for (const float *value = input; value != input + count;) sum += *value++ * *weight++;
    sums[row] = sum;
  }
}
