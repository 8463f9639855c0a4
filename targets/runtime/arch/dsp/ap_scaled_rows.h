/* Constant rows of int8 weights times one run of int8 inputs, rescaled to int16, with the DSP extension.
 *
 * Four products take three instructions, since only half of the weights are widened. For two inputs x0 and x1, a
 * halfword holds h = 256 * w0 + b, where b = 127 - w1. With y = 256 * (-1 - x1) + 127 - x0 and z = x0 - 129,
 *
 *   b * y + h * z  =  256 * (w0 * x0 + w1 * x1)  -  256 * 127 * x1  -  (256 * 129 * w0 + 258 * b).
 *
 * The second term is the same for all rows. Each sum starts from the third and 256 times its bias, and the compiler
 * proves that it ends within 32 bits.
 *
 * A block of four rows lies in the order it is loaded. Its first weights are for the last word of inputs, which
 * overlaps the one before it if the depth is no multiple of four:
 *
 *   int16_t last[4][2];  int32_t start[4];  int16_t others[(depth - 1) / 4][4][2];
 */
#ifndef AP_SCALED_ROWS_H
#define AP_SCALED_ROWS_H

#include "ap_runtime.h"

/* Callers take at most so many rows at once, with their values on the stack. */
enum { AP_SCALED_ROWS = 32 };

/* A sum becomes (sum * multiplier / 2^32 + half + (sum < 0 ? away : 0)) >> shift, which has both of TFLite's
 * roundings. The assembly loads the first five fields in this order. */
typedef struct {
  int32_t multiplier, half, away, shift;
  int32_t depth; /* at least 5 */
  int32_t block_bytes;
  ap_constant blocks;
} ap_scaled_rows;

typedef union {
  int16_t values[AP_SCALED_ROWS];
  uint32_t pairs[AP_SCALED_ROWS / 2];
} ap_row_values;

typedef struct {
  const int8_t *inputs;
  uint32_t common; /* what every row's sum lacks */
} ap_row_inputs;

ap_row_inputs ap_row_inputs_of(const int8_t *inputs, int32_t depth);

void ap_add_scaled_blocks(const ap_scaled_rows *rows, const ap_row_inputs *inputs, const void *blocks, uint32_t *pairs,
                          const uint32_t *end);

/* Adds `count` rows from `first`, a multiple of four, to the values. Both the terms and the totals saturate. */
static inline void ap_add_scaled_rows(const ap_call *call, const ap_scaled_rows *rows, const ap_row_inputs *inputs,
                                      int32_t first, int32_t count, ap_row_values *to) {
  const void *blocks = ap_data(call, rows->blocks + (uint32_t)((first >> 2) * rows->block_bytes));
  ap_add_scaled_blocks(rows, inputs, blocks, to->pairs, to->pairs + 2 * ((count + 3) >> 2));
}

static inline void ap_clear_rows(ap_row_values *rows, int32_t count) {
  for (volatile uint32_t *pair = rows->pairs; count > 0; count -= 4, pair += 2) pair[0] = 0, pair[1] = 0;
}

#endif
