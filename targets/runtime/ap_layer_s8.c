#include "ap_layer_s8.h"

typedef int8_t ap_value;
#define AP_INPUT_TYPE AP_S8
#define AP_DOT ap_dot_s8

#include "ap_layer_8_bit.h"

int ap_layer_s8(const ap_call *call) { return run_layer(call); }
