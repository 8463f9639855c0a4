#include "ap_layer_s16.h"

typedef int16_t ap_value;
#define AP_INPUT_TYPE AP_S16
#define AP_DOT ap_dot_s16
#define AP_LOAD_EIGHT "vldrht.16"
#define AP_STORE_FOUR "vstrh.32 q0, [%[output]], #8\n"

#include "ap_layer_narrow.h"

AP_HOT int ap_layer_s16(const ap_call *call) { return run_layer(call); }
