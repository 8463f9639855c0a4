#include "ap_dot.h"

#include "ap_dot_loads.h"

/* So many products of an int16 and an int8 always fit 32 bits. */
enum { AP_NARROW_COUNT = 504 };

#if AP_CPU_CORTEX_M55
#include <arm_mve.h>

AP_SPECIALISED int16x8_t load_eight(ap_input_type type, const void *input, int32_t zero, mve_pred16_t wanted) {
  if (type == AP_S16) return vldrhq_z_s16(input, wanted);
  int16x8_t values = type == AP_U8 ? vreinterpretq_s16_u16(vldrbq_z_u16(input, wanted)) : vldrbq_z_s16(input, wanted);
  return vsubq_n_s16(values, (int16_t)zero);
}

AP_SPECIALISED int16x8_t load_all_eight(ap_input_type type, const void *input, int32_t zero) {
  if (type == AP_S16) return vldrhq_s16(input);
  int16x8_t values = type == AP_U8 ? vreinterpretq_s16_u16(vldrbq_u16(input)) : vldrbq_s16(input);
  return vsubq_n_s16(values, (int16_t)zero);
}

static inline uint32_t add_eight(uint32_t sum, int16x8_t values, int16x8_t weights) {
  return (uint32_t)vmladavaq_s16((int32_t)sum, values, weights);
}

AP_SPECIALISED void add_rows(ap_input_type type, int rows, uint32_t sums[4], const void *input, const int8_t *weights,
                             int32_t stride, int32_t count, int32_t zero) {
  for (int32_t left = count >> 3; left > 0; left--, weights += 8, input = advance(type, input, 8)) {
    const int16x8_t values = load_all_eight(type, input, zero);
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++) sums[row] = add_eight(sums[row], values, vldrbq_s16(weights + row * stride));
  }
  if (count & 7) {
    const mve_pred16_t wanted = vctp16q((uint32_t)count & 7);
    const int16x8_t values = load_eight(type, input, zero, wanted);
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++) {
      sums[row] = add_eight(sums[row], values, vldrbq_z_s16(weights + row * stride, wanted));
    }
  }
}

#else

AP_SPECIALISED void add_singly(ap_input_type type, int rows, uint32_t sums[4], const void *input, const int8_t *low,
                               int32_t stride, int32_t count, int32_t zero) {
  const int8_t *high = rows == 4 ? low + 2 * stride : low;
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
}

#if AP_CPU_CORTEX_M4

static inline uint32_t add_four(uint32_t sum, ap_pairs pairs, const int8_t *weights) {
  uint32_t word = load_four(weights), even;
  __asm__("sxtb16 %2, %1\n sxtb16 %1, %1, ror #8\n smlad %0, %2, %3, %0\n smlad %0, %1, %4, %0"
          : "+r"(sum), "+r"(word), "=&r"(even)
          : "r"(pairs.even), "r"(pairs.odd));
  return sum;
}

AP_SPECIALISED void add_rows(ap_input_type type, int rows, uint32_t sums[4], const void *input, const int8_t *low,
                             int32_t stride, int32_t count, int32_t zero) {
  const uint32_t offsets = pair_offsets(zero);
  const int8_t *high = rows == 4 ? low + 2 * stride : low;
  for (const int8_t *end = low + (count & ~3); low != end; low += 4, high += 4, input = advance(type, input, 4)) {
    const ap_pairs pairs = load_pairs(type, input, offsets);
    if (rows == 4) {
      sums[3] = add_four(sums[3], pairs, high + stride);
      sums[2] = add_four(sums[2], pairs, high);
      sums[1] = add_four(sums[1], pairs, low + stride);
    }
    sums[0] = add_four(sums[0], pairs, low);
  }
  if (count & 3) add_singly(type, rows, sums, input, low, stride, count & 3, zero);
}

#else
#define add_rows add_singly
#endif
#endif

AP_SPECIALISED void add_block(ap_input_type type, int rows, void *totals, const void *input, const int8_t *weights,
                              const ap_dot_shape *shape) {
  uint32_t sums[4] = {0, 0, 0, 0}, *narrow = totals;
  int64_t *wide = totals;
  if (type != AP_S16) {
    sums[0] = narrow[0];
    if (rows == 4) sums[1] = narrow[1], sums[2] = narrow[2], sums[3] = narrow[3];
  }
  add_rows(type, rows, sums, input, weights, shape->stride, shape->count, shape->zero);
  if (type == AP_S16) {
    wide[0] += (int32_t)sums[0];
    if (rows == 4) wide[1] += (int32_t)sums[1], wide[2] += (int32_t)sums[2], wide[3] += (int32_t)sums[3];
  } else {
    narrow[0] = sums[0];
    if (rows == 4) narrow[1] = sums[1], narrow[2] = sums[2], narrow[3] = sums[3];
  }
}

AP_SPECIALISED void dot(ap_input_type type, void *totals, const void *input, const int8_t *weights,
                        const ap_dot_shape *shape) {
  const int32_t sum_bytes = type == AP_S16 ? 8 : 4;
  int32_t row = 0;
  for (; row + 4 <= shape->rows; row += 4) {
    add_block(type, 4, (uint8_t *)totals + row * sum_bytes, input, weights + row * shape->stride, shape);
  }
  for (; row < shape->rows; row++) {
    add_block(type, 1, (uint8_t *)totals + row * sum_bytes, input, weights + row * shape->stride, shape);
  }
}

void ap_dot_s8(uint32_t *sums, const int8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_S8, sums, input, weights, shape);
}

void ap_dot_u8(uint32_t *sums, const uint8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_U8, sums, input, weights, shape);
}

void ap_dot_s16(int64_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  ap_dot_shape part = *shape;
  for (int32_t done = 0; done < shape->count; done += part.count) {
    part.count = shape->count - done < AP_NARROW_COUNT ? shape->count - done : AP_NARROW_COUNT;
    dot(AP_S16, sums, input + done, weights + done, &part);
  }
}
