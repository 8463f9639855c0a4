#include "ap_layer_u8.h"

typedef uint8_t ap_value;
#define AP_INPUT_TYPE AP_U8
#define AP_DOT ap_dot_u8
#define AP_LOAD_EIGHT "vldrbt.u16"
#define AP_STORE_FOUR "vstrb.32 q0, [%[output]], #4\n"

#include "ap_layer_narrow.h"

AP_HOT int ap_layer_u8(const ap_call *call) { return run_layer(call); }
