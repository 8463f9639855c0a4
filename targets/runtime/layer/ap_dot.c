#include "ap_dot.h"

#include "ap_dot_loads.h"

/* So many products of an int16 and an int8 always fit 32 bits. */
enum { AP_NARROW_COUNT = 504 };

#include "ap_dot_loops.h"

AP_HOT void ap_dot_s8(uint32_t *sums, const int8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_S8, sums, input, weights, shape);
}

AP_HOT void ap_dot_u8(uint32_t *sums, const uint8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_U8, sums, input, weights, shape);
}

AP_HOT void ap_dot_s16(uint32_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_S16, sums, input, weights, shape);
}

AP_HOT void ap_dot_s16_wide(int64_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape) {
#if defined(__OPTIMIZE__)
  ap_dot_shape part = *shape;
  for (int32_t done = 0; done < shape->count; done += part.count) {
    uint32_t parts[AP_DOT_WIDE_ROWS];
    part.count = shape->count - done < AP_NARROW_COUNT ? shape->count - done : AP_NARROW_COUNT;
    for (int32_t row = 0; row < part.rows; row += 4) parts[row] = parts[row + 1] = parts[row + 2] = parts[row + 3] = 0;
    ap_dot_s16(parts, input + done, weights + done, &part);
    for (int32_t row = 0; row < part.rows; row++) sums[row] += (int32_t)parts[row];
  }
#else /* the frames of the loops above would take a layer past 1 KiB */
  for (int32_t row = 0; row < shape->rows; row++) {
    for (int32_t at = 0; at < shape->count; at++) sums[row] += input[at] * weights[row * shape->stride + at];
  }
#endif
}
