/* The general layer on uint8, with weights that were moved to int8 along with their zero point. */
#ifndef AP_LAYER_U8_H
#define AP_LAYER_U8_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_u8_params;
int ap_layer_u8(const ap_call *call);

#endif
