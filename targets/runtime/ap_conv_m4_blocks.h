/* Grouped and accumulating int8 convolution with Arm's DSP extension. Weights come in blocks of four channels, with a
 * word for each channel in turn. */
#ifndef AP_CONV_M4_BLOCKS_H
#define AP_CONV_M4_BLOCKS_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_conv_m4_blocks_params;
typedef ap_conv_params ap_conv_m4_accumulate_params;

int ap_conv_m4_blocks(const ap_call *call);
int ap_conv_m4_accumulate(const ap_call *call);

#endif
