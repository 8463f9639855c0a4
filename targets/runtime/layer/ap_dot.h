/* The dot products of one run of integers with several rows of int8 weights that lie `stride` apart.
 *
 * Each adds sum((input[i] - zero) * weights[row * stride + i]) to sums[row], modulo 2^32. Nothing needs more than its
 * type's alignment, and nothing is read beyond the runs.
 */
#ifndef AP_DOT_H
#define AP_DOT_H

#include "ap_apart.h"
#include "ap_fixed_point.h"

/* Callers take at most so many rows at once, with the sums on the stack. */
enum { AP_DOT_ROWS = 32, AP_DOT_WIDE_ROWS = 8 };

typedef struct {
  int32_t rows, count, stride;
  int32_t zero; /* int16 has none */
} ap_dot_shape;

void ap_dot_s8(uint32_t *sums, const int8_t *input, const int8_t *weights, const ap_dot_shape *shape);
void ap_dot_u8(uint32_t *sums, const uint8_t *input, const int8_t *weights, const ap_dot_shape *shape);
void ap_dot_s16(uint32_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape);

/* These sums do not wrap, and have at most AP_DOT_WIDE_ROWS rows. */
void ap_dot_s16_wide(int64_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape);

#if defined(__OPTIMIZE__)
AP_APART int32_t ap_rescale_by_any(int32_t sum, int32_t multiplier, int32_t shift) {
  return ap_rescale(sum, multiplier, shift);
}

/* ap_rescale, for a sum, which nearly always shrinks. A negative half goes down by one, to round away from 0. */
static inline int32_t ap_rescale_sum(int32_t sum, int32_t multiplier, int32_t shift) {
  if (shift >= 0) return ap_rescale_by_any(sum, multiplier, shift);
  const int32_t product = ap_doubling_high_mul(sum, multiplier);
  return (((product + (product >> 31)) >> ~shift) + 1) >> 1;
}
#else /* two frames fewer */
#define ap_rescale_sum ap_rescale
#endif

AP_APART int32_t ap_rescale_wide_by_any(uint64_t sum, int32_t multiplier, int32_t bits) {
  return (int32_t)((int64_t)(sum * (uint64_t)multiplier + ((uint64_t)1 << (bits - 1))) >> bits);
}

/* TFLite's rescaling of a 64-bit sum: times a multiplier that was cut to 15 bits, over 2^bits, rounding once. The
 * compiler makes `bits` 32 wherever a positive multiplier can be scaled to suit. */
static inline int32_t ap_rescale_wide(uint64_t sum, int32_t multiplier, int32_t bits) {
  if (bits != 32) return ap_rescale_wide_by_any(sum, multiplier, bits);
  return (int32_t)((sum * (uint32_t)multiplier + 0x80000000u) >> 32);
}

#endif
