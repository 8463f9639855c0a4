#include "ap_helium_multiply.h"

/* The frame. Neighbours are loaded together. */
#define AP_LAST_OUT "[sp, #0]"    /* where the first pixel's last block goes; then in, out and the pixels left */
#define AP_CONSTANTS "[sp, #16]"  /* and the lanes of the last step */
#define AP_STEP_LANES "[sp, #20]"
#define AP_LAST_LANES "[sp, #24]" /* of the last block */
#define AP_STEPS "[sp, #28]"      /* and the offset of the last block */

/* Elements `low` and `high` of both pixels' sums, from the weights at those offsets in the block. */
#define AP_TWO_CHANNELS(low_at, high_at, low, high)                                 \
  "vldrw.32 q2, [r5, #" low_at "]\n vmlav.s8 r2, q3, q2\n vmlav.s8 r4, q7, q2\n"    \
  "vldrw.32 q2, [r5, #" high_at "]\n vmlav.s8 r6, q3, q2\n vmlav.s8 r8, q7, q2\n"   \
  "vmov q0[" high "], q0[" low "], r2, r6\n vmov q1[" high "], q1[" low "], r4, r8\n"

/* The end of a rectified layer, for which q4 holds 128 in each byte. Two pixels are narrowed into one vector. */
#define AP_ONE_RECTIFY(one)                                      \
  AP_ONE_HIGH_HALF "vrshl.s32 q0, q0, q2\n"                      \
  "vqmovunb.s32 q0, q0\n vqmovnb.u16 q0, q0\n vadd.i8 q0, q0, q4\n"
#define AP_TWO_RECTIFY(one)                                                              \
  AP_TWO_HIGH_HALVES "vrshl.s32 q0, q0, q2\n vrshl.s32 q1, q1, q2\n"                     \
  "vqmovunb.s32 q0, q0\n vqmovunt.s32 q0, q1\n vqmovnb.u16 q0, q0\n vadd.i8 q0, q0, q4\n" \
  "vrev32.16 q1, q0\n"

#define AP_MULTIPLY(START, SET_ONE, ONE_END, TWO_END)                                                  \
  AP_ENTER_LAYER START                                                                                 \
  "push {r0-r8}\n"                                                                                     \
  "subs r3, #2\n"                                                                                      \
  "blt 4f\n"                                                                                           \
  "cmp r7, #0\n"                                                                                       \
  "beq 5f\n"                                                                                           \
  /* A pair of pixels, whose outputs go to r1 and r3. */                                               \
  "1: ldrd r9, r11, [r1], #8\n"                                                                        \
  "ldrd r4, r6, [r2], #8\n"                                                                            \
  "ldrd r7, r0, " AP_STEPS "\n"                                                                        \
  "add r0, r4\n"                                                                                       \
  "stm sp, {r0-r3}\n"                                                                                  \
  "mov r1, r4\n"                                                                                       \
  "mov r3, r6\n"                                                                                       \
  "ldrd r5, r0, " AP_CONSTANTS "\n"                                                                    \
  "vctp.8 r0\n"                                                                                        \
  "b 3f\n"                                                                                             \
  "2: vstrb.32 q0, [r1], #4\n"                                                                         \
  "ldr r7, " AP_STEPS "\n"                                                                             \
  "sub r9, r9, r7, lsl #4\n"                                                                           \
  "vstrb.32 q1, [r3], #4\n"                                                                            \
  "sub r11, r11, r7, lsl #4\n"                                                                         \
  "3:\n" AP_TWO_BIAS AP_TWO_RUN AP_TWO_SUMS                                                            \
  SET_ONE                                                                                              \
  "ldr r2, " AP_LAST_OUT "\n" TWO_END("r0")                                                            \
  "cmp r1, r2\n"                                                                                       \
  "bne 2b\n"                                                                                           \
  "ldr r0, " AP_LAST_LANES "\n"                                                                        \
  "vctp.32 r0\n"                                                                                       \
  "vpstt\n vstrbt.32 q0, [r1]\n vstrbt.32 q1, [r3]\n"                                                  \
  "ldm sp, {r0-r3}\n"                                                                                  \
  "subs r3, #2\n"                                                                                      \
  "bge 1b\n"                                                                                           \
  /* An odd pixel. */                                                                                  \
  "4: adds r3, #1\n"                                                                                   \
  "bne 9f\n"                                                                                           \
  "ldr r11, [r1]\n"                                                                                    \
  "ldr r1, [r2]\n"                                                                                     \
  "ldrd r7, r10, " AP_STEPS "\n"                                                                       \
  "add r10, r1\n"                                                                                      \
  "ldrd r5, r0, " AP_CONSTANTS "\n"                                                                    \
  "vctp.8 r0\n"                                                                                        \
  "mov r8, #1\n"                                                                                       \
  "b 3f\n"                                                                                             \
  "2: vstrb.32 q0, [r1], #4\n"                                                                         \
  "3: mov r9, r11\n" AP_ONE_BIAS AP_ONE_RUN ONE_END("r8")                                              \
  "cmp r1, r10\n"                                                                                      \
  "bne 2b\n"                                                                                           \
  "ldr r0, " AP_LAST_LANES "\n"                                                                        \
  "vctp.32 r0\n"                                                                                       \
  "vpst\n vstrbt.32 q0, [r1]\n"                                                                        \
  "9: add sp, #36\n" AP_LEAVE_LAYER                                                                    \
  /* Pairs whose runs are one step, and so stay in q3 and q7. r9 and r11 walk the lists; r7 counts. */ \
  "5: mov r0, r4\n"                                                                                    \
  "mov r7, r3\n"                                                                                       \
  "mov r9, r1\n"                                                                                       \
  "mov r11, r2\n"                                                                                      \
  "mov r10, #1\n"                                                                                      \
  "add r12, r10, r8, lsr #2\n"                                                                         \
  "1: ldr r6, " AP_STEP_LANES "\n"                                                                     \
  "ldrd r2, r4, [r9], #8\n"                                                                            \
  "vctp.8 r6\n"                                                                                        \
  "vpstt\n vldrbt.8 q3, [r2]\n vldrbt.8 q7, [r4]\n"                                                    \
  "ldrd r1, r3, [r11], #8\n"                                                                           \
  "mov r5, r0\n"                                                                                       \
  "dls lr, r12\n"                                                                                      \
  "b 3f\n"                                                                                             \
  "2: vstrb.32 q0, [r1], #4\n"                                                                         \
  "vstrb.32 q1, [r3], #4\n"                                                                            \
  "3:\n" AP_TWO_CHANNELS("16", "48", "0", "2") AP_TWO_CHANNELS("32", "64", "1", "3")                   \
  "vldrw.32 q2, [r5], #80\n"                                                                           \
  "vadd.i32 q0, q0, q2\n"                                                                              \
  "vadd.i32 q1, q1, q2\n" TWO_END("r10")                                                               \
  "le lr, 2b\n"                                                                                        \
  "ldr r6, " AP_LAST_LANES "\n"                                                                        \
  "vctp.32 r6\n"                                                                                       \
  "vpstt\n vstrbt.32 q0, [r1]\n vstrbt.32 q1, [r3]\n"                                                  \
  "subs r7, #2\n"                                                                                      \
  "bge 1b\n"                                                                                           \
  "mov r1, r9\n"                                                                                       \
  "mov r2, r11\n"                                                                                      \
  "mov r3, r7\n"                                                                                       \
  "b 4b\n"

#define AP_ARGUMENTS \
  const ap_helium_layer *layer, const int8_t *const *in, int8_t *const *out, int32_t pixels

AP_ASSEMBLY(ap_helium_multiply_any, (AP_ARGUMENTS), AP_MULTIPLY("", "movs r0, #1\n", AP_ONE_SCALE, AP_TWO_SCALE))

AP_ASSEMBLY(ap_helium_multiply_rectified, (AP_ARGUMENTS),
  AP_MULTIPLY("vmov.i8 q4, #128\n", "", AP_ONE_RECTIFY, AP_TWO_RECTIFY))
