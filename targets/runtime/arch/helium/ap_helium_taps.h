/* Any int8 convolution with Helium, read where it lies. Each tap is a run, and the constants go by group. */
#ifndef AP_HELIUM_TAPS_H
#define AP_HELIUM_TAPS_H

#include "ap_helium.h"

typedef ap_conv_params ap_helium_taps_params;

int ap_helium_taps(const ap_call *call);

#endif
