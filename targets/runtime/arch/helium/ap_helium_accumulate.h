/* An int8 convolution or dense layer whose sums wait in scratch for each input row, with Helium. A tap's weights are
 * int8_t[steps][4][16], for blocks of four channels. */
#ifndef AP_HELIUM_ACCUMULATE_H
#define AP_HELIUM_ACCUMULATE_H

#include "ap_conv_scale.h"
#include "ap_helium.h"

typedef ap_conv_params ap_helium_accumulate_params;

int ap_helium_accumulate(const ap_call *call);

#endif
