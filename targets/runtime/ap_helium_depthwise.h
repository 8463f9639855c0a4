/* Int8 depthwise convolution with Helium.
 *
 * Scales are part of the constants, so `scale_step` is free to say how sums end: 0 for `AP_RECTIFY`, 1 for any zero
 * point and limits, and 2 if each vector of scales also starts with four left shifts.
 */
#ifndef AP_HELIUM_DEPTHWISE_H
#define AP_HELIUM_DEPTHWISE_H

#include "ap_helium_lanes.h"

typedef ap_conv_params ap_helium_depthwise_params;

int ap_helium_depthwise(const ap_call *call);

#endif
