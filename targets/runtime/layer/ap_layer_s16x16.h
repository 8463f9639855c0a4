/* The general layer on int16, with int16 weights. */
#ifndef AP_LAYER_S16X16_H
#define AP_LAYER_S16X16_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_s16x16_params;
int ap_layer_s16x16(const ap_call *call);

#endif
