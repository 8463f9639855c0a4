/* Int8 3x3 convolution at stride 1 with Arm's DSP extension, in half the products: Winograd's F(4,3) down the rows.
 *
 * Six input rows become six planes of 16-bit values, and so do the three rows of a kernel. Each plane is convolved
 * along the row, and the six sums give 24 times each of four outputs. All of it is integer arithmetic modulo 2^32, so
 * it is exact while a sum without its bias is below 2^28. Flash holds the weights as they came.
 *
 * A quad is four output rows. A tile is `tile` quads of `tile_columns` columns, for `tile_blocks` blocks of four
 * channels. Its sums wait in scratch while the inputs pass a slice at a time, so the scratch does not grow with the
 * layer. A slice is two words of channels, but the first is just its second word if there is an odd number of them.
 *
 * Scratch holds a slice of one block's weights by plane, step, kernel column and channel; a slice of the inputs by
 * quad, column, plane and step; and the sums by block, quad, pair of columns, plane, channel and column. A step is two
 * inputs. A block of the stream is a word of weights for each word of inputs, kernel column, channel and kernel row;
 * then a bias, a multiplier and a divisor for each of its channels.
 */
#ifndef AP_CONV_DSP_WINOGRAD_H
#define AP_CONV_DSP_WINOGRAD_H

#include "ap_conv_dsp.h"

typedef struct {
  ap_conv_params conv;
  int32_t settles;
  int32_t tile_columns; /* an even number */
  int32_t tile_blocks;
} ap_conv_dsp_winograd_params;

/* For a batch of one, and input channels that are a multiple of four and at least eight. */
int ap_conv_dsp_winograd(const ap_call *call);

#endif
