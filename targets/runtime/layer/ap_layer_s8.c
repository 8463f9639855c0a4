#include "ap_layer_s8.h"

typedef int8_t ap_value;
#define AP_INPUT_TYPE AP_S8
#define AP_DOT ap_dot_s8
#define AP_LOAD_EIGHT "vldrbt.s16"
#define AP_STORE_FOUR "vstrb.32 q0, [%[output]], #4\n"

#include "ap_layer_narrow.h"

AP_HOT int ap_layer_s8(const ap_call *call) { return run_layer(call); }
