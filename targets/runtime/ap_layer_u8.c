#include "ap_layer_u8.h"

typedef uint8_t ap_value;
#define AP_INPUT_TYPE AP_U8
#define AP_DOT ap_dot_u8

#include "ap_layer_8_bit.h"

int ap_layer_u8(const ap_call *call) { return run_layer(call); }
