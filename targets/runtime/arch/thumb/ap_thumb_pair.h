/* Int8 convolution and dense layers in Thumb-1, with two products from each multiplication.
 *
 * Scratch holds a word for each input: one pixel's plus 2^16 times the other's. Times a weight, that is both products,
 * and two such products still fit their halves, unless both weights are -128. So the upper half of every second sum is
 * added to a total of its own. The whole sums wrap, but less the upper total they leave the lower one.
 * A word of weights holds two inputs' for one channel, and then for a second.
 *
 * Gathered patches follow the words, the first of them in their last quarter, which packing reaches only after it has
 * read it. With a tile of one pixel, these kernels run `ap_thumb_single` on its weights, and scratch is just a patch.
 */
#ifndef AP_THUMB_PAIR_H
#define AP_THUMB_PAIR_H

#include "ap_thumb_single.h"

typedef ap_thumb_params ap_conv_thumb_pixels_params;
typedef ap_thumb_params ap_conv_thumb_patches_params;

int ap_conv_thumb_pixels(const ap_call *call);
int ap_conv_thumb_patches(const ap_call *call);

#endif
