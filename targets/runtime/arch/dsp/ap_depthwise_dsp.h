/* Int8 depthwise convolution with Arm's DSP extension, for at least four channels and a multiplier of one.
 *
 * Weights are stored in 16 bits: a word holds one channel's for two taps, and an odd last tap has channels 0 and 2 in
 * one word and 1 and 3 in the next.
 */
#ifndef AP_DEPTHWISE_DSP_H
#define AP_DEPTHWISE_DSP_H

#include "ap_conv_dsp.h"

typedef ap_dsp_params ap_depthwise_dsp_params;

int ap_depthwise_dsp(const ap_call *call);

#endif
