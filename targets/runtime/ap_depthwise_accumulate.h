/* An int8 depthwise convolution whose window covers the input's whole height. A unit is an input row, and the sums wait
 * in scratch for the next call. Weights run by tap, then channel; there is one output channel for each input channel. */
#ifndef AP_DEPTHWISE_ACCUMULATE_H
#define AP_DEPTHWISE_ACCUMULATE_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_depthwise_accumulate_params;

int ap_depthwise_accumulate(const ap_call *call);

#endif
