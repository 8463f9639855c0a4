#include "ap_layer_s16_wide.h"

typedef int8_t ap_weight;
#define AP_DOT ap_dot_s16_wide

#include "ap_layer_wide.h"

AP_HOT int ap_layer_s16_wide(const ap_call *call) { return run_layer(call); }
