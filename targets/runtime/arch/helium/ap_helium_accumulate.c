#include "ap_helium_accumulate.h"

#define AP_ADD_TO(sum) "vldrb.8 q1, [r2], #16\n vmlava.s8 " sum ", q0, q1\n"

AP_ASSEMBLY(ap_helium_dot, (ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count),
  "push {r4, r6, r8, lr}\n"
  "ldm r0, {r4, r6, r8, r12}\n"
  "dlstp.8 lr, r3\n"
  "1: vldrb.8 q0, [r1], #16\n" AP_ADD_TO("r4") AP_ADD_TO("r6") AP_ADD_TO("r8") AP_ADD_TO("r12")
  "letp lr, 1b\n"
  "stm r0, {r4, r6, r8, r12}\n"
  "pop {r4, r6, r8, pc}\n")

AP_HOT int ap_helium_accumulate(const ap_call *call) {
  return ap_conv_by_blocks(call, 1, 4, ap_helium_dot, ap_conv_finish);
}
