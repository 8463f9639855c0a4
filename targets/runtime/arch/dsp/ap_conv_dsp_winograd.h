/* Int8 3x3 convolution at stride 1 with Arm's DSP extension, in half the products: Winograd's F(4,3) down the rows.
 *
 * Six input rows become six planes of 16-bit values, and so do the three rows of a kernel. Each plane is convolved along
 * the row, and the six sums give 24 times each of four outputs. All of it is integer arithmetic modulo 2^32, so it is
 * exact while a sum without its bias is below 2^28. Flash holds the weights as they came.
 *
 * A quad is four output rows, and `tile` quads are computed at once. The two halves of a row are its lanes. Scratch
 * holds a block's weights by step, plane and channel, then each quad's inputs by column, step, plane and lane. A block
 * of the stream is a word of weights for each kernel column, word of inputs, channel and kernel row; then a bias, a
 * multiplier and a divisor for each of its four channels.
 */
#ifndef AP_CONV_DSP_WINOGRAD_H
#define AP_CONV_DSP_WINOGRAD_H

#include "ap_conv_dsp.h"

typedef struct {
  ap_conv_params conv;
  int32_t is_signed, settles;
} ap_conv_dsp_winograd_params;

/* For a batch of one, and input channels that are a multiple of four. */
int ap_conv_dsp_winograd(const ap_call *call);

#endif
