/* Int8 depthwise convolution with Helium. If `scale_step` is 2, each vector of scales starts with four left shifts. */
#ifndef AP_HELIUM_DEPTHWISE_H
#define AP_HELIUM_DEPTHWISE_H

#include "ap_helium_lanes.h"

typedef ap_conv_params ap_helium_depthwise_params;

int ap_helium_depthwise(const ap_call *call);

#endif
