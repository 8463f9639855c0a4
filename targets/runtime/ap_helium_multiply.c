#include "ap_helium_multiply.h"

/* The frame. Neighbours are loaded together. */
#define AP_LAST_OUT "[sp, #0]"    /* where the first pixel's last block goes; then in, out and the pixels left */
#define AP_CONSTANTS "[sp, #16]"  /* and the lanes of the last step */
#define AP_LAST_LANES "[sp, #24]" /* of the last block */
#define AP_STEPS "[sp, #28]"      /* and the offset of the last block */

AP_ASSEMBLY void ap_helium_multiply(AP_IN_REGISTER const ap_helium_layer *layer, AP_IN_REGISTER const int8_t *const *in,
                                    AP_IN_REGISTER int8_t *const *out, AP_IN_REGISTER int32_t pixels) {
  __asm__(AP_ENTER_LAYER
          "push {r0-r8}\n"
          "subs r3, #2\n"
          "blt 4f\n"

          /* A pair of pixels, whose outputs go to r1 and r3. */
          "1: ldrd r9, r11, [r1], #8\n"
          "ldrd r4, r6, [r2], #8\n"
          "ldrd r7, r0, " AP_STEPS "\n"
          "add r0, r4\n"
          "stm sp, {r0-r3}\n"
          "mov r1, r4\n"
          "mov r3, r6\n"
          "ldrd r5, r0, " AP_CONSTANTS "\n"
          "vctp.8 r0\n"
          "b 3f\n"
          "2: vstrb.32 q0, [r1], #4\n"
          "ldr r7, " AP_STEPS "\n"
          "sub r9, r9, r7, lsl #4\n"
          "vstrb.32 q1, [r3], #4\n"
          "sub r11, r11, r7, lsl #4\n"
          "3:\n" AP_TWO_BIAS AP_TWO_RUN AP_TWO_SUMS
          "movs r0, #1\n"
          "ldr r2, " AP_LAST_OUT "\n" AP_TWO_SCALE("r0")
          "cmp r1, r2\n"
          "bne 2b\n"
          "ldr r0, " AP_LAST_LANES "\n"
          "vctp.32 r0\n"
          "vpstt\n vstrbt.32 q0, [r1]\n vstrbt.32 q1, [r3]\n"
          "ldm sp, {r0-r3}\n"
          "subs r3, #2\n"
          "bge 1b\n"

          /* An odd pixel. */
          "4: adds r3, #1\n"
          "bne 9f\n"
          "ldr r11, [r1]\n"
          "ldr r1, [r2]\n"
          "ldrd r7, r10, " AP_STEPS "\n"
          "add r10, r1\n"
          "ldrd r5, r0, " AP_CONSTANTS "\n"
          "vctp.8 r0\n"
          "mov r8, #1\n"
          "b 3f\n"
          "2: vstrb.32 q0, [r1], #4\n"
          "3: mov r9, r11\n" AP_ONE_BIAS AP_ONE_RUN AP_ONE_SCALE("r8")
          "cmp r1, r10\n"
          "bne 2b\n"
          "ldr r0, " AP_LAST_LANES "\n"
          "vctp.32 r0\n"
          "vpst\n vstrbt.32 q0, [r1]\n"

          "9: add sp, #36\n" AP_LEAVE_LAYER);
}
