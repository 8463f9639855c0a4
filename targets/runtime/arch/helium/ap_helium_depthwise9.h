/* Int8 depthwise convolution with Helium, for its commonest form: nine taps, channels in fours, shifts to the right,
 * and outputs that take the whole range from a zero point of -128. */
#ifndef AP_HELIUM_DEPTHWISE9_H
#define AP_HELIUM_DEPTHWISE9_H

#include "ap_helium_lanes.h"

typedef ap_conv_params ap_helium_depthwise9_params;

int ap_helium_depthwise9(const ap_call *call);

#endif
