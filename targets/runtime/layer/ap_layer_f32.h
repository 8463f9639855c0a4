/* The general layer on float32. */
#ifndef AP_LAYER_F32_H
#define AP_LAYER_F32_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_f32_params;
int ap_layer_f32(const ap_call *call);

#endif
