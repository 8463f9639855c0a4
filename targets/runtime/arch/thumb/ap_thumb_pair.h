/* Int8 convolution and dense layers in Thumb-1, with the packed pixels and the scratch of `ap_conv_packed.h`.
 * A word of weights holds two inputs' for one channel, and then for a second.
 *
 * With a tile of one pixel, these kernels run `ap_thumb_single` on its weights, and scratch is at most a patch.
 */
#ifndef AP_THUMB_PAIR_H
#define AP_THUMB_PAIR_H

#include "ap_thumb_single.h"

typedef ap_thumb_params ap_conv_thumb_pixels_params;
typedef ap_thumb_params ap_conv_thumb_patches_params;

int ap_conv_thumb_pixels(const ap_call *call);
int ap_conv_thumb_patches(const ap_call *call);

#endif
