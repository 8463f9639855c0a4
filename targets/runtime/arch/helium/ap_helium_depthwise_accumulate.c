#include "ap_helium_depthwise_accumulate.h"

AP_ASSEMBLY(ap_helium_products, (ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count),
  "push {lr}\n"
  "dlstp.32 lr, r3\n"
  "1: vldrb.s32 q0, [r1], #4\n"
  "vldrb.s32 q1, [r2], #4\n"
  "vmul.i32 q0, q0, q1\n"
  "vldrw.32 q1, [r0]\n"
  "vadd.i32 q0, q0, q1\n"
  "vstrw.32 q0, [r0], #16\n"
  "letp lr, 1b\n"
  "pop {pc}\n")

AP_HOT int ap_helium_depthwise_accumulate(const ap_call *call) {
  return ap_depthwise_by_input_rows(call, ap_helium_products, ap_conv_finish);
}
