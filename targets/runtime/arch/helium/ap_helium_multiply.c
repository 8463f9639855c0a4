#include "ap_helium_multiply.h"

/* A vector instruction holds its pipe (memory, integer or multiply) for two cycles, and overlaps only another pipe's.
 * So neighbours here use different pipes, or have a scalar instruction between them.
 *
 * The last step of a pixel's run stays in q3, or q7 for the second pixel, through all its blocks. The end of a block
 * loads the start of the next: its biases, and its first weights into q2, where r5 then points. */

/* The frame. Neighbours are loaded together. */
#define AP_LAST_OUT AP_SLOT(0)   /* where the first pixel's last block goes */
#define AP_END AP_SLOT(4)        /* of its whole steps */
#define AP_INPUTS AP_SLOT(8)     /* of both pixels */
#define AP_LISTS AP_SLOT(16)     /* of inputs and of outputs */
#define AP_PIXELS AP_SLOT(24)    /* that are left, less two */
#define AP_CONSTANTS AP_SLOT(28) /* and the lanes of the last step */
#define AP_LAST_LANES AP_SLOT(36)
#define AP_ZERO AP_SLOT(40)
#define AP_STEPS AP_SLOT(44) /* and the offset of the last block */
#define AP_ENTRY AP_SLOT(52) /* to the first turn of a pair's steps */
#define AP_FRAME_BYTES "56"

#define AP_UNROLL "8"
#define AP_STEP_BYTES "56"

/* From the first weights of the last step, to the constants after them. */
#define AP_MULTIPLIERS "vldrw.32 q2, [r5, #64]\n"
#define AP_SHIFTS "vldrb.s32 q6, [r5, #80]\n"
#define AP_LOW_BIAS(sums) "ldrd " sums ", [r5, #84]\n"
#define AP_HIGH_BIAS(sums) "ldrd " sums ", [r5, #92]\n"
#define AP_NEXT_BLOCK "vldrw.32 q2, [r5, #100]!\n"

#define AP_PAIR_STEP(A, B)                                                        \
  "vldrb.8 q0, [r9], #16\n vmlava.s8 r0, q0, q2\n"                                \
  "vldrb.8 q1, [r11], #16\n vmlava.s8 r8, q1, q2\n"                               \
  "vldrw.32 q6, [r5, #16]\n vmlava.s8 r2, q0, q6\n" A "vmlava.s8 r10, q1, q6\n" \
  "vldrw.32 q2, [r5, #32]\n vmlava.s8 r4, q0, q2\n" B "vmlava.s8 r12, q1, q2\n"     \
  "vldrw.32 q6, [r5, #48]\n vmlava.s8 r6, q0, q6\n"                               \
  "vldrw.32 q2, [r5, #64]!\n vmlava.s8 lr, q1, q6\n"

/* Leaves both pixels' sums in q0 and q1, multiplied, and the flags equal if this is the last block. */
#define AP_PAIR_LAST_STEP                                                                             \
  "vmlava.s8 r0, q3, q2\n ldr r7, " AP_LAST_OUT "\n vmlava.s8 r8, q7, q2\n"                       \
  "vldrw.32 q6, [r5, #32]\n vmlava.s8 r4, q3, q6\n cmp r1, r7\n vmlava.s8 r12, q7, q6\n" \
  "vldrw.32 q2, [r5, #16]\n vmlava.s8 r2, q3, q2\n vmov q0[2], q0[0], r0, r4\n vmlava.s8 r10, q7, q2\n" \
  "vldrw.32 q6, [r5, #48]\n vmlava.s8 r6, q3, q6\n vmov q1[2], q1[0], r8, r12\n vmlava.s8 lr, q7, q6\n" \
  "vmov q0[3], q0[1], r2, r6\n" AP_MULTIPLIERS "vmov q1[3], q1[1], r10, lr\n"                         \
  "vqrdmulh.s32 q0, q0, q2\n" AP_SHIFTS "vqrdmulh.s32 q1, q1, q2\n"

/* Each end narrows both pixels into q0: the first in byte 0 of each word, the second in byte 2. A rectified layer has
 * 128 in each byte of q4, and any other its limits in q4 and q5. VRSHL rounds halves up, so VQDMLAH by 1 first takes
 * one from negative values. */
#define AP_PAIR_RECTIFY                                \
  "vrshl.s32 q0, q0, q6\n" AP_LOW_BIAS("r0, r2")       \
  "vrshl.s32 q1, q1, q6\n" AP_HIGH_BIAS("r4, r6")      \
  "vqmovunb.s32 q0, q0\n" AP_LOW_BIAS("r8, r10")       \
  "vqmovunt.s32 q0, q1\n" AP_HIGH_BIAS("r12, lr")      \
  "vqmovnb.u16 q0, q0\n" AP_NEXT_BLOCK "vadd.i8 q0, q0, q4\n"

#define AP_PAIR_CLAMP                                                  \
  "mov r0, #1\n"                                                       \
  "vqdmlah.s32 q0, q0, r0\n vrshl.s32 q0, q0, q6\n"                    \
  "vqdmlah.s32 q1, q1, r0\n vrshl.s32 q1, q1, q6\n ldr r2, " AP_ZERO "\n" \
  "vqmovnb.s32 q0, q0\n" AP_HIGH_BIAS("r4, r6")                        \
  "vqmovnt.s32 q0, q1\n" AP_LOW_BIAS("r8, r10")                        \
  "vqadd.s16 q0, q0, r2\n" AP_HIGH_BIAS("r12, lr")                     \
  "vqmovnb.s16 q0, q0\n" AP_LOW_BIAS("r0, r2")                         \
  "vmax.s8 q0, q0, q4\n" AP_NEXT_BLOCK "vmin.s8 q0, q0, q5\n"

/* One pixel has its inputs at r11, 1 in r8 and the zero point in r12. */
#define AP_SINGLE_STEP                                                            \
  "vldrb.8 q0, [r9], #16\n vmlava.s8 r0, q0, q2\n"                                \
  "vldrw.32 q6, [r5, #16]\n vmlava.s8 r2, q0, q6\n"                               \
  "vldrw.32 q2, [r5, #32]\n vmlava.s8 r4, q0, q2\n"                               \
  "vldrw.32 q6, [r5, #48]\n vmlava.s8 r6, q0, q6\n vldrw.32 q2, [r5, #64]!\n"

#define AP_SINGLE_LAST_STEP                                                             \
  "vmlava.s8 r0, q3, q2\n vldrw.32 q6, [r5, #32]\n vmlava.s8 r4, q3, q6\n"              \
  "vldrw.32 q2, [r5, #16]\n vmlava.s8 r2, q3, q2\n vldrw.32 q6, [r5, #48]\n vmlava.s8 r6, q3, q6\n" \
  "vmov q0[2], q0[0], r0, r4\n" AP_MULTIPLIERS "vmov q0[3], q0[1], r2, r6\n"            \
  "vqrdmulh.s32 q0, q0, q2\n" AP_SHIFTS

#define AP_SINGLE_RECTIFY                           \
  "vrshl.s32 q0, q0, q6\n" AP_LOW_BIAS("r0, r2")    \
  "vqmovunb.s32 q0, q0\n" AP_HIGH_BIAS("r4, r6")    \
  "vqmovnb.u16 q0, q0\n" AP_NEXT_BLOCK "vadd.i8 q0, q0, q4\n"

#define AP_SINGLE_CLAMP                                                      \
  "vqdmlah.s32 q0, q0, r8\n vrshl.s32 q0, q0, q6\n" AP_LOW_BIAS("r0, r2")    \
  "vqmovnb.s32 q0, q0\n" AP_HIGH_BIAS("r4, r6") "vqadd.s16 q0, q0, r12\n"    \
  "vqmovnb.s16 q0, q0\n vmax.s8 q0, q0, q4\n" AP_NEXT_BLOCK "vmin.s8 q0, q0, q5\n"

#define AP_MULTIPLY(START, SINGLE_END, PAIR_END)                                  \
  "push {r4-r11, lr}\n vpush {d8-d15}\n"                                          \
  "ldm r0, {r4-r9}\n" START                                                       \
  "sub r9, r6, #1\n bic r9, r9, #3\n sub r6, r6, r9\n"                            \
  "sub r8, r5, #1\n lsrs r8, r8, #4\n sub r5, r5, r8, lsl #4\n"                   \
  "adr r10, 4f\n"                                                             \
  "beq 0f\n"                                                                      \
  "rsb r0, r8, #0\n and r0, r0, #" AP_UNROLL " - 1\n mov r11, #" AP_STEP_BYTES "\n" \
  "adr r10, 2f\n mla r10, r0, r11, r10\n"                                     \
  "0: orr r10, r10, #1\n push {r1-r10}\n sub sp, #16\n"                                              \
  "subs r3, #2\n"                                                                 \
  "blt 6f\n"                                                                      \
  /* A pair of pixels, whose outputs go to r1 and r3. */                          \
  "1: ldrd r9, r11, [r1], #8\n"                                                   \
  "ldrd r4, r6, [r2], #8\n"                                                       \
  "ldrd r7, r0, " AP_STEPS "\n"                                                   \
  "add r0, r4\n add r8, r9, r7, lsl #4\n"                                         \
  "stm sp, {r0, r8, r9, r11}\n strd r1, r2, " AP_LISTS "\n str r3, " AP_PIXELS "\n"   \
  "ldrd r5, r0, " AP_CONSTANTS "\n"                                               \
  "vctp.8 r0\n"                                                                   \
  "add r2, r11, r7, lsl #4\n"                            \
  "vpstt\n vldrbt.8 q3, [r8]\n vldrbt.8 q7, [r2]\n"                               \
  "mov r1, r4\n mov r3, r6\n"                                                     \
  "ldrd r0, r2, [r5]\n ldrd r4, r6, [r5, #8]\n ldrd r8, r10, [r5]\n ldrd r12, lr, [r5, #8]\n" \
  "vldrw.32 q2, [r5, #16]!\n"                                                     \
  AP_JUMP(AP_ENTRY, "r7")                                                         \
  ".balign 4\n"                                                                   \
  "2: .rept " AP_UNROLL " - 1\n" AP_PAIR_STEP("", "") ".endr\n"                       \
  "3:\n" AP_ASSERT_BYTES("2b", "3b", "(" AP_UNROLL " - 1) * " AP_STEP_BYTES)      \
  AP_PAIR_STEP("ldr r7, " AP_END "\n", "cmp r9, r7\n")                                     \
  "bne 2b\n"                                                                      \
  "4:\n" AP_PAIR_LAST_STEP PAIR_END                                               \
  "beq 5f\n"                                                                      \
  "vrev32.16 q1, q0\n"                                                            \
  "vstrb.32 q0, [r1], #4\n"                                                       \
  "ldrd r9, r11, " AP_INPUTS "\n"                                                 \
  "vstrb.32 q1, [r3], #4\n"                                                       \
  AP_JUMP(AP_ENTRY, "r7")                                                         \
  "5: ldr r0, " AP_LAST_LANES "\n"                                                \
  "vrev32.16 q1, q0\n vctp.32 r0\n"                                               \
  "vpstt\n vstrbt.32 q0, [r1]\n vstrbt.32 q1, [r3]\n"                             \
  "ldrd r1, r2, " AP_LISTS "\n ldr r3, " AP_PIXELS "\n"                           \
  "subs r3, #2\n"                                                                 \
  "bge 1b\n"                                                                      \
  /* An odd pixel. */                                                             \
  "6: adds r3, #1\n"                                                              \
  "bne 9f\n"                                                                      \
  "ldr r11, [r1]\n ldr r1, [r2]\n"                                                \
  "ldrd r7, r10, " AP_STEPS "\n add r10, r1\n"                                    \
  "ldrd r5, r0, " AP_CONSTANTS "\n"                                               \
  "vctp.8 r0\n"                                                                   \
  "add r0, r11, r7, lsl #4\n"                                                     \
  "vpst\n vldrbt.8 q3, [r0]\n"                                                    \
  "mov r8, #1\n ldr r12, " AP_ZERO "\n"                                           \
  "ldrd r0, r2, [r5]\n ldrd r4, r6, [r5, #8]\n"                                   \
  "vldrw.32 q2, [r5, #16]!\n"                                                     \
  "b 3f\n"                                                                        \
  "2: vstrb.32 q0, [r1], #4\n"                                                    \
  "3: mov r9, r11\n"                                                              \
  "wls lr, r7, 8f\n"                                                              \
  "7:\n" AP_SINGLE_STEP "le lr, 7b\n"                                             \
  "8:\n" AP_SINGLE_LAST_STEP SINGLE_END                                           \
  "cmp r1, r10\n"                                                                 \
  "bne 2b\n"                                                                      \
  "ldr r0, " AP_LAST_LANES "\n"                                                   \
  "vctp.32 r0\n"                                                                  \
  "vpst\n vstrbt.32 q0, [r1]\n"                                                   \
  "9: add sp, #" AP_FRAME_BYTES "\n" AP_LEAVE_LAYER

#define AP_ARGUMENTS \
  const ap_helium_layer *layer, const int8_t *const *in, int8_t *const *out, int32_t pixels

AP_ASSEMBLY(ap_helium_multiply_any, (AP_ARGUMENTS),
  AP_MULTIPLY("vdup.8 q4, r8\n vdup.8 q5, r9\n", AP_SINGLE_CLAMP, AP_PAIR_CLAMP))

AP_ASSEMBLY(ap_helium_multiply_rectified, (AP_ARGUMENTS),
  AP_MULTIPLY("vmov.i8 q4, #128\n", AP_SINGLE_RECTIFY, AP_PAIR_RECTIFY))
