/* The general layer on int8. */
#ifndef AP_LAYER_S8_H
#define AP_LAYER_S8_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_s8_params;
int ap_layer_s8(const ap_call *call);

#endif
