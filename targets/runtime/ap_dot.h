/* Four dot products at once, of one run of integers with four rows of int8 weights that lie `stride` apart.
 *
 * Each adds sum((input[i] - zero) * weights[lane * stride + i]) to sums[lane], modulo 2^32. With a stride of 0 all four
 * lanes compute the one row, which serves for the rows that are left over. Nothing needs more than its type's alignment.
 */
#ifndef AP_DOT_H
#define AP_DOT_H

#include <stdint.h>

void ap_dot_s8(uint32_t sums[4], const int8_t *input, const int8_t *weights, int32_t stride, int32_t count,
               int32_t zero);
void ap_dot_u8(uint32_t sums[4], const uint8_t *input, const int8_t *weights, int32_t stride, int32_t count,
               int32_t zero);

/* The same for int16, whose zero point is 0 and whose sums do not wrap. */
void ap_dot_s16(int64_t sums[4], const int16_t *input, const int8_t *weights, int32_t stride, int32_t count);

/* TFLite's rescaling of a 64-bit sum: by a multiplier that was cut to 15 bits, rounding once. `bits` is 1 to 46. */
static inline int32_t ap_rescale_wide(int64_t sum, int32_t multiplier, int32_t bits) {
  return (int32_t)((int64_t)((uint64_t)sum * (uint64_t)multiplier + ((uint64_t)1 << (bits - 1))) >> bits);
}

#endif
