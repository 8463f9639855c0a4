/* The general layer's arithmetic with int8 weights and 32-bit sums. The including file defines ap_value, AP_INPUT_TYPE
 * and AP_DOT, and for Helium the instructions AP_LOAD_EIGHT and AP_STORE_FOUR. */
#ifndef AP_LAYER_NARROW_H
#define AP_LAYER_NARROW_H

#include "ap_dot.h"
#include "ap_dot_loads.h"
#include "ap_layer.h"
#include "ap_packed.h"

typedef int8_t ap_weight;
typedef uint32_t ap_sum;
typedef uint32_t ap_part;

#define AP_INPUT_ZERO(layer) (AP_INPUT_TYPE == AP_S16 ? 0 : (layer)->quantization.input_zero)
#define AP_WEIGHT_ZERO(layer) (AP_INPUT_TYPE == AP_S16 ? 0 : (layer)->quantization.weight_zero)

#include "ap_layer_finish.h"

#include "ap_layer_pixel.h"

#endif
