/* An int8 convolution or dense layer whose sums wait in scratch for each input row, with Arm's DSP extension. Weights
 * come in blocks of four channels, with a word for each channel in turn. */
#ifndef AP_CONV_DSP_ACCUMULATE_H
#define AP_CONV_DSP_ACCUMULATE_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_conv_dsp_accumulate_params;

int ap_conv_dsp_accumulate(const ap_call *call);

#endif
