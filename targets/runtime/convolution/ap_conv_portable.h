/* Int8 convolution and dense layers in portable C. Weights come in blocks of four channels, interleaved,
 * or of sixteen on the host, whose compiler turns loops over them into vector instructions. */
#ifndef AP_CONV_PORTABLE_H
#define AP_CONV_PORTABLE_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_conv_patches_params;
typedef ap_conv_params ap_conv_pixels_params;
typedef ap_conv_params ap_conv_blocks_params;
typedef ap_conv_params ap_conv_accumulate_params;

int ap_conv_patches(const ap_call *call);
int ap_conv_pixels(const ap_call *call);
int ap_conv_blocks(const ap_call *call);
int ap_conv_accumulate(const ap_call *call);

#endif
