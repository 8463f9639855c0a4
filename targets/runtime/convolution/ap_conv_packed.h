/* Int8 convolution and dense layers in portable C, with two products from each multiplication.
 *
 * Scratch holds a word for each input: one pixel's plus 2^16 times the other's. Times a weight, that is both products,
 * and two such products still fit their halves, unless both weights are -128. So the upper half of every second sum is
 * added to a total of its own. The whole sums wrap, but less the upper total they leave the lower one.
 *
 * Gathered patches follow the words, the first of them in their last quarter, which packing reaches only after it has
 * read it. Weights come in blocks of four channels, interleaved, and zeros make the number of inputs even.
 */
#ifndef AP_CONV_PACKED_H
#define AP_CONV_PACKED_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_conv_packed_pixels_params;
typedef ap_conv_params ap_conv_packed_patches_params;

int ap_conv_packed_pixels(const ap_call *call);
int ap_conv_packed_patches(const ap_call *call);

#endif
