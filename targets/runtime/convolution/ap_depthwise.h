/* Int8 depthwise convolution in portable C. Weights run by block of output channels, then tap, then channel. */
#ifndef AP_DEPTHWISE_H
#define AP_DEPTHWISE_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_depthwise_params;

int ap_depthwise(const ap_call *call);

#endif
