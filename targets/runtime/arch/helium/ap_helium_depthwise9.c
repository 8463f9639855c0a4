#include "ap_helium_depthwise9.h"

/* The frame. Neighbours are loaded together. */
#define AP_BYTES_LEFT AP_SLOT(0) /* and a period's bytes */
#define AP_CONSTANTS AP_SLOT(8)
#define AP_SKIPS AP_SLOT(12) /* from the end of a period's last block to the next period: in, out */

#define AP_INPUTS(q, tap) "vldrb.8 " q ", [" tap "], #16\n"
#define AP_PAIR(first, second) AP_INPUTS("q4", first) AP_TWO_TAPS(AP_INPUTS("q7", second))

/* The taps stay in r0 to r4 and r6 to r9, and the outputs go to r10. */
AP_ASSEMBLY(ap_helium_lanes9, (const ap_helium_period *period, const int8_t *const *taps, int8_t *out, int32_t bytes),
  "push {r4-r11, lr}\n vpush {d8-d15}\n"
  "ldrd r5, r4, [r0]\n"
  "ldr r6, [r0, #8]\n"
  "rsb r7, r4, #0\n"
  "bic r7, r7, #15\n"
  "add r6, r7\n"
  "add r7, r4\n"
  "push {r3-r7}\n"
  "mov r10, r2\n"
  "mov r11, #32768\n"
  "mov r12, #128\n"
  "ldm r1, {r0-r4, r6-r9}\n"

  /* A period, or what is left of one. */
  "1: ldrd r5, lr, " AP_BYTES_LEFT "\n"
  "subs r5, lr\n"
  "it lt\n addlt lr, r5\n"
  "str r5, " AP_BYTES_LEFT "\n"
  "ldr r5, " AP_CONSTANTS "\n"
  "dlstp.8 lr, lr\n"
  "2:\n" AP_INPUTS("q4", "r0") AP_FIRST_TAP
  AP_PAIR("r1", "r2") AP_PAIR("r3", "r4") AP_PAIR("r6", "r7") AP_PAIR("r8", "r9")
  AP_RECTIFY("r12")
  "vstrb.8 q0, [r10], #16\n"
  "letp lr, 2b\n"
  "ble 9f\n"
  "ldrd r5, lr, " AP_SKIPS "\n"
  "add r10, lr\n"
  "cmp r5, #0\n"
  "beq 1b\n"
  "add r0, r5\n add r1, r5\n add r2, r5\n add r3, r5\n add r4, r5\n"
  "add r6, r5\n add r7, r5\n add r8, r5\n add r9, r5\n"
  "b 1b\n"

  "9: add sp, #20\n vpop {d8-d15}\n pop {r4-r11, pc}\n")

AP_HOT static void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const ap_helium_period period = ap_helium_period_of(call);
  ap_helium_lanes9(&period, taps, out, pixels * p->out_channels);
}

AP_HOT int ap_helium_depthwise9(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
