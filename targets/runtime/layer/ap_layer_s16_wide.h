/* The general layer on int16, with int8 weights and sums that may pass 32 bits. */
#ifndef AP_LAYER_S16_WIDE_H
#define AP_LAYER_S16_WIDE_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_s16_wide_params;
int ap_layer_s16_wide(const ap_call *call);

#endif
