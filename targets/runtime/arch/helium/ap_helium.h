/* What the Helium convolution kernels share: blocks of four output channels, for one pixel or two.
 *
 * The loops are assembly, since they need every register and must cost the same whatever compiles them. A block's
 * constants lie in the order they are loaded:
 *
 *   int32_t bias[4];  int8_t weights[steps][4][16];  int32_t multiplier[4];  int8_t shift[4];
 *
 * Each run of inputs is padded to whole steps of 16 weights. Its last step loads only the lanes that P0 enables, so no
 * byte beyond a run is read. Every shift is to the right. The last block is followed by 32 spare bytes.
 *
 * Scales are part of the constants, so `scale_step` is free to say how sums end. It is 0 for a rectified layer: one
 * whose zero point and lower limit are -128 and whose upper limit is 127, where negative values need no exact rounding.
 */
#ifndef AP_HELIUM_H
#define AP_HELIUM_H

#include "ap_assembly.h"
#include "ap_conv.h"

/* r9 and r11 point to the pixels' inputs and r5 to the constants. The sums are in r0, r2, r4 and r6, and the second
 * pixel's in r8, r10, r12 and lr. q4, q5 and q6 hold the output's zero point and limits. */

#define AP_WEIGHTS "vldrw.32 q2, [r5], #16\n"

#define AP_ONE_BIAS "ldrd r0, r2, [r5], #8\n ldrd r4, r6, [r5], #8\n"

#define AP_ONE_PRODUCTS                  \
  AP_WEIGHTS "vmlava.s8 r0, q0, q2\n"    \
  AP_WEIGHTS "vmlava.s8 r2, q0, q2\n"    \
  AP_WEIGHTS "vmlava.s8 r4, q0, q2\n"    \
  AP_WEIGHTS "vmlava.s8 r6, q0, q2\n"

/* A run of r7 whole steps and the last one, at which r9 stays. */
#define AP_ONE_RUN                                 \
  "wls lr, r7, 8f\n"                               \
  "7: vldrb.8 q0, [r9], #16\n" AP_ONE_PRODUCTS     \
  "le lr, 7b\n"                                    \
  "8: vpst\n vldrbt.8 q0, [r9]\n" AP_ONE_PRODUCTS

/* From the sums to outputs in q0. VRSHL rounds halves up, so VQDMLAH by 1 first takes one from negative values. */
#define AP_ONE_SCALE(one)             \
  "vmov q0[2], q0[0], r0, r4\n"       \
  "vldrw.32 q2, [r5], #16\n"          \
  "vmov q0[3], q0[1], r2, r6\n"       \
  "vqrdmulh.s32 q0, q0, q2\n"         \
  "vldrb.s32 q2, [r5], #4\n"          \
  "vqdmlah.s32 q0, q0, " one "\n"     \
  "vrshl.s32 q0, q0, q2\n"            \
  "vqadd.s32 q0, q0, q4\n"            \
  "vmax.s32 q0, q0, q5\n"             \
  "vmin.s32 q0, q0, q6\n"

#define AP_TWO_BIAS "ldrd r8, r10, [r5]\n ldrd r12, lr, [r5, #8]\n" AP_ONE_BIAS

#define AP_TWO_PRODUCTS                                        \
  AP_WEIGHTS "vmlava.s8 r2, q0, q2\n vmlava.s8 r10, q1, q2\n"  \
  AP_WEIGHTS "vmlava.s8 r4, q0, q2\n vmlava.s8 r12, q1, q2\n"  \
  AP_WEIGHTS "vmlava.s8 r6, q0, q2\n vmlava.s8 lr, q1, q2\n"

#define AP_TWO_STEP                                     \
  "vldrb.8 q0, [r9], #16\n" AP_WEIGHTS                  \
  "vmlava.s8 r0, q0, q2\n"                              \
  "vldrb.8 q1, [r11], #16\n"                             \
  "vmlava.s8 r8, q1, q2\n" AP_TWO_PRODUCTS

/* A run of r7 whole steps and the last one, at which r9 and r11 stay. It counts r7 down, since lr holds a sum. */
#define AP_TWO_RUN                                                       \
  "lsrs r7, r7, #1\n"                                                    \
  "bcc 6f\n" AP_TWO_STEP                                                 \
  "6: beq 8f\n"                                                          \
  "7:\n" AP_TWO_STEP "subs r7, #1\n" AP_TWO_STEP "bne 7b\n"              \
  "8: vpstt\n vldrbt.8 q0, [r9]\n vldrbt.8 q1, [r11]\n"                   \
  AP_WEIGHTS "vmlava.s8 r0, q0, q2\n vmlava.s8 r8, q1, q2\n" AP_TWO_PRODUCTS

#define AP_TWO_SUMS                \
  "vmov q0[2], q0[0], r0, r4\n"    \
  "vmov q0[3], q0[1], r2, r6\n"    \
  "vmov q1[2], q1[0], r8, r12\n"   \
  "vmov q1[3], q1[1], r10, lr\n"

/* From the sums in q0 and q1 to outputs there. */
#define AP_TWO_SCALE(one)             \
  "vldrw.32 q2, [r5], #16\n"          \
  "vqrdmulh.s32 q0, q0, q2\n"         \
  "vldrb.s32 q3, [r5], #4\n"          \
  "vqrdmulh.s32 q1, q1, q2\n"         \
  "vqdmlah.s32 q0, q0, " one "\n"     \
  "vrshl.s32 q0, q0, q3\n"            \
  "vqdmlah.s32 q1, q1, " one "\n"     \
  "vrshl.s32 q1, q1, q3\n"            \
  "vqadd.s32 q0, q0, q4\n"            \
  "vqadd.s32 q1, q1, q4\n"            \
  "vmax.s32 q0, q0, q5\n"             \
  "vmax.s32 q1, q1, q5\n"             \
  "vmin.s32 q0, q0, q6\n"             \
  "vmin.s32 q1, q1, q6\n"

/* What the loops need to know of a layer. They load it with one LDM. */
typedef struct {
  const void *constants;
  int32_t run_bytes, out_channels, zero, low, high;
} ap_helium_layer;

static inline ap_helium_layer ap_helium_layer_of(const ap_call *call, int32_t run_bytes) {
  const ap_conv_params *p = call->params;
  ap_helium_layer layer = {ap_data(call, p->weights), run_bytes, p->out_channels, p->output_zero, p->low, p->high};
  return layer;
}

/* Saves registers and reads the `ap_helium_layer` at r0. Leaves the constants in r4, the whole steps of a run in r7,
 * the lanes of its last step in r5, the offset of the last block's outputs in r8 and their number in r6. */
#define AP_ENTER_LAYER                                         \
  "push {r4-r11, lr}\n vpush {d8-d15}\n"                       \
  "ldm r0, {r4-r9}\n"                                          \
  "vdup.32 q4, r7\n subs r7, r5, #1\n lsrs r7, r7, #4\n"       \
  "vdup.32 q5, r8\n sub r5, r5, r7, lsl #4\n sub r8, r6, #1\n" \
  "vdup.32 q6, r9\n bic r8, r8, #3\n sub r6, r6, r8\n"

#define AP_LEAVE_LAYER "vpop {d8-d15}\n pop {r4-r11, pc}\n"

#endif
