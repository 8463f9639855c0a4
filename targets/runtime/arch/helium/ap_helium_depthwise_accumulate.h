/* `ap_depthwise_by_input_rows` with Helium. */
#ifndef AP_HELIUM_DEPTHWISE_ACCUMULATE_H
#define AP_HELIUM_DEPTHWISE_ACCUMULATE_H

#include "ap_conv_scale.h"
#include "ap_helium.h"

typedef ap_conv_params ap_helium_depthwise_accumulate_params;

int ap_helium_depthwise_accumulate(const ap_call *call);

#endif
