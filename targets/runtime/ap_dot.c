#include "ap_dot.h"

/* So many products of an int16 and an int8 always fit 32 bits. */
enum { AP_NARROW_COUNT = 508 };

#define AP_DOT_LOOP(sums, input, weights, stride, count, zero)           \
  do {                                                                   \
    const int8_t *low = (weights), *high = low + 2 * (stride);           \
    uint32_t s0 = (sums)[0], s1 = (sums)[1], s2 = (sums)[2], s3 = (sums)[3]; \
    for (const int8_t *end = low + (count); low != end; low++, high++) { \
      int32_t value = *(input)++ - (zero);                               \
      s0 += (uint32_t)(value * low[0]);                                  \
      s1 += (uint32_t)(value * low[stride]);                             \
      s2 += (uint32_t)(value * high[0]);                                 \
      s3 += (uint32_t)(value * high[stride]);                            \
    }                                                                    \
    (sums)[0] = s0, (sums)[1] = s1, (sums)[2] = s2, (sums)[3] = s3;      \
  } while (0)

void ap_dot_s8(uint32_t sums[4], const int8_t *input, const int8_t *weights, int32_t stride, int32_t count,
               int32_t zero) {
  AP_DOT_LOOP(sums, input, weights, stride, count, zero);
}

void ap_dot_u8(uint32_t sums[4], const uint8_t *input, const int8_t *weights, int32_t stride, int32_t count,
               int32_t zero) {
  AP_DOT_LOOP(sums, input, weights, stride, count, zero);
}

void ap_dot_s16(int64_t sums[4], const int16_t *input, const int8_t *weights, int32_t stride, int32_t count) {
  while (count > 0) {
    int32_t part = count < AP_NARROW_COUNT ? count : AP_NARROW_COUNT;
    uint32_t parts[4] = {0, 0, 0, 0};
    AP_DOT_LOOP(parts, input, weights, stride, part, 0);
    for (int lane = 0; lane < 4; lane++) sums[lane] += (int32_t)parts[lane];
    weights += part;
    count -= part;
  }
}
