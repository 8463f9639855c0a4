#include "ap_layer_s16.h"

typedef int8_t ap_weight;
#define AP_INPUT_TYPE AP_S16
#define AP_DOT ap_dot_s16

#include "ap_layer_16_bit.h"

int ap_layer_s16(const ap_call *call) { return run_layer(call); }
