/* An int8 depthwise convolution whose window covers the input's whole height, in portable C. */
#ifndef AP_DEPTHWISE_ACCUMULATE_H
#define AP_DEPTHWISE_ACCUMULATE_H

#include "ap_conv_scale.h"

typedef ap_conv_params ap_depthwise_accumulate_params;

int ap_depthwise_accumulate(const ap_call *call);

#endif
