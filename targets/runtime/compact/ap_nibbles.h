/* An int8 dense or pointwise layer whose weights have four bits, and are multiplied as they lie in flash.
 *
 * A word holds the weights of four channels for two inputs, each with 8 added. From its lowest bits they are those of
 * channels 0 and 2 for the first input, and then for the second; its upper half has channels 1 and 3 likewise. So a
 * mask leaves two weights 16 bits apart, and one multiplication makes both products.
 */
#ifndef AP_NIBBLES_H
#define AP_NIBBLES_H

#include "ap_runtime.h"

enum { AP_NIBBLE_LANES = 4 };

/* A unit is an input row: whole `vectors`, or one of the `parts` of a single one, whose sums wait in scratch. */
typedef struct {
  int32_t vectors, parts;
  int32_t depth; /* of a vector or a part */
  int32_t channels;
  ap_constant weights; /* uint32_t[parts][blocks of channels][(depth + 1) / 2] */
  ap_constant bias;    /* uint32_t[], for whole blocks. It takes the input's zero point away */
  ap_constant scales;  /* int32_t[channels][2]: a multiplier and a shift, or one pair for all if `scale_step` is 0 */
  int32_t scale_step;
  int32_t zero_point;
  int32_t low, high; /* in steps from the zero point */
} ap_nibbles_params;

int ap_nibbles(const ap_call *call);

#endif
