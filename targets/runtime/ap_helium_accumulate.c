#include "ap_helium_accumulate.h"

#define AP_ADD_TO(sum) "vldrb.8 q1, [r2], #16\n vmlava.s8 " sum ", q0, q1\n"

static AP_ASSEMBLY void dot(AP_IN_REGISTER ap_sum *sums, AP_IN_REGISTER const int8_t *in,
                            AP_IN_REGISTER const int8_t *weights, AP_IN_REGISTER int32_t count) {
  __asm__("push {r4, r6, r8, lr}\n"
          "ldm r0, {r4, r6, r8, r12}\n"
          "dlstp.8 lr, r3\n"
          "1: vldrb.8 q0, [r1], #16\n" AP_ADD_TO("r4") AP_ADD_TO("r6") AP_ADD_TO("r8") AP_ADD_TO("r12")
          "letp lr, 1b\n"
          "stm r0, {r4, r6, r8, r12}\n"
          "pop {r4, r6, r8, pc}\n");
}

int ap_helium_accumulate(const ap_call *call) { return ap_conv_by_blocks(call, 1, 4, dot, ap_conv_finish); }
