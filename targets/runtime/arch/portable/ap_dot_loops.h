/* The dot products for one type of input, in plain C. */
#ifndef AP_DOT_LOOPS_H
#define AP_DOT_LOOPS_H

#include "ap_dot_fours.h"

/* A loop works on its own copy, which can stay in registers. */
AP_SPECIALISED void copy_sums(int rows, uint32_t *to, const uint32_t *from) {
  to[0] = from[0];
  if (rows == 4) to[1] = from[1], to[2] = from[2], to[3] = from[3];
}

AP_SPECIALISED void add_singly(ap_input_type type, int rows, uint32_t *totals, const void *input, const int8_t *low,
                               int32_t stride, int32_t count, int32_t zero) {
  const int8_t *high = rows == 4 ? low + 2 * stride : low;
  uint32_t sums[4];
  copy_sums(rows, sums, totals);
  for (const int8_t *end = low + count; low != end; low++, high++, input = advance(type, input, 1)) {
    const int32_t value = type == AP_S16  ? *(const int16_t *)input
                          : type == AP_U8 ? *(const uint8_t *)input - zero
                                          : *(const int8_t *)input - zero;
    sums[0] += (uint32_t)(value * low[0]);
    if (rows == 4) {
      sums[1] += (uint32_t)(value * low[stride]);
      sums[2] += (uint32_t)(value * high[0]);
      sums[3] += (uint32_t)(value * high[stride]);
    }
  }
  copy_sums(rows, totals, sums);
}

AP_SPECIALISED void dot(ap_input_type type, uint32_t *sums, const void *input, const int8_t *weights,
                        const ap_dot_shape *shape) {
  const int32_t done = add_fours(type, sums, input, weights, shape), count = shape->count - done;
  const int32_t stride = shape->stride, zero = shape->zero;
  const int32_t rows = count ? shape->rows : 0;
  input = advance(type, input, done), weights += done;
  for (int32_t row = 0; row < rows - 3; row += 4) {
    add_singly(type, 4, sums + row, input, weights + row * stride, stride, count, zero);
  }
  for (int32_t row = rows & ~3; row < rows; row++) {
    add_singly(type, 1, sums + row, input, weights + row * stride, stride, count, zero);
  }
}

#endif
