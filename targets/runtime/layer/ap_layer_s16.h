/* The general layer on int16, with int8 weights and sums that fit 32 bits. */
#ifndef AP_LAYER_S16_H
#define AP_LAYER_S16_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_s16_params;
int ap_layer_s16(const ap_call *call);

#endif
