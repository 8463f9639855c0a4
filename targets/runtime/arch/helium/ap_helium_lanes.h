/* What the Helium depthwise kernels share: blocks of 16 neighbouring bytes of a row, a lane to each.
 *
 * VMULLB and VMULLT give the products of the even and of the odd lanes. Those of two taps are added in 16 bits, which
 * holds them unless both weights are -128, and then go into four vectors of sums: lane 4k + j is element k of q0 for
 * j = 0, of q1 for 2, of q2 for 1 and of q3 for 3. A block's constants lie in the order they are loaded:
 *
 *   int32_t bias[4][4];  int8_t weights[taps][16];  struct { int32_t multiplier[4]; int8_t shift[4]; } scales[4];
 *
 * A layer may be packed for `tile` pixels side by side, so that blocks are full whatever its number of channels.
 */
#ifndef AP_HELIUM_LANES_H
#define AP_HELIUM_LANES_H

#include "ap_helium.h"

/* r5 points to the constants, and r11 holds 2^15: VQDMLAH by that adds the upper half of each element. */

/* Neighbouring instructions use different pipes. For that, the lower halves of the latest products wait in q6 and q7,
 * and whatever comes next adds them to q0 and q2. */
#define AP_ADD_EVEN "vadd.i32 q0, q0, q6\n"
#define AP_ADD_ODD "vadd.i32 q2, q2, q7\n"

#define AP_CONSTANT(q) "vldrw.32 " q ", [r5], #16\n"

/* Starts the sums for an even number of taps. */
#define AP_NO_TAP \
  AP_CONSTANT("q0") "vmov.i32 q6, #0\n" AP_CONSTANT("q1") "vmov.i32 q7, #0\n" AP_CONSTANT("q2") AP_CONSTANT("q3")

/* Starts them with the tap whose inputs are in q4. */
#define AP_FIRST_TAP                                                          \
  "vldrw.32 q5, [r5, #64]\n vmullb.s8 q6, q4, q5\n"                           \
  "vldrw.32 q1, [r5, #16]\n vmullt.s8 q4, q4, q5\n"                           \
  "vldrw.32 q3, [r5, #48]\n vqdmlah.s32 q1, q6, r11\n"                        \
  "vldrw.32 q2, [r5, #32]\n vmovlb.s16 q6, q6\n vqdmlah.s32 q3, q4, r11\n"    \
  "vldrw.32 q0, [r5], #80\n vmovlb.s16 q7, q4\n"

/* Adds two taps. The first one's inputs are in q4; `load` puts the second one's in q7. */
#define AP_TWO_TAPS(load)                                                        \
  AP_ADD_EVEN AP_CONSTANT("q5") AP_ADD_ODD                                       \
  "vmullb.s8 q6, q4, q5\n" load "vmullt.s8 q4, q4, q5\n"                         \
  "vldrw.32 q5, [r5]\n vmullb.s8 q5, q7, q5\n vadd.i16 q6, q6, q5\n"             \
  AP_CONSTANT("q5") "vmullt.s8 q5, q7, q5\n vadd.i16 q4, q4, q5\n"               \
  "vqdmlah.s32 q1, q6, r11\n vmovlb.s16 q6, q6\n vqdmlah.s32 q3, q4, r11\n vmovlb.s16 q7, q4\n"

#define AP_HIGH_HALF(q) AP_CONSTANT("q4") "vqrdmulh.s32 " q ", " q ", q4\n vldrb.s32 q5, [r5], #4\n"

#define AP_SHIFT(q) "vrshl.s32 " q ", " q ", q5\n"

#define AP_EACH_SUM(scale) scale("q0") scale("q1") scale("q2") scale("q3")

/* Leaves the even lanes in q0 and the odd ones in q2, as 16 bits each. */
#define AP_NARROW "vqmovnb.s32 q0, q0\n vqmovnt.s32 q0, q1\n vqmovnb.s32 q2, q2\n vqmovnt.s32 q2, q3\n"

/* From a rectified layer's sums to bytes in q0. `zero` holds -128 or 128. */
#define AP_SCALE_AROUND(q, between) \
  "vqrdmulh.s32 " q ", " q ", q4\n" between "vldrb.s32 q5, [r5], #4\n" AP_SHIFT(q)
#define AP_RECTIFY(zero)                                                                \
  AP_CONSTANT("q4") AP_ADD_EVEN AP_SCALE_AROUND("q0", AP_ADD_ODD)                       \
  AP_CONSTANT("q4") AP_SCALE_AROUND("q1", "vqmovnb.s32 q0, q0\n")                       \
  AP_CONSTANT("q4") AP_SCALE_AROUND("q2", "vqmovnt.s32 q0, q1\n")                       \
  AP_CONSTANT("q4") "vqmovunb.s16 q0, q0\n" AP_SCALE_AROUND("q3", "vqmovnb.s32 q2, q2\n") \
  "vqmovnt.s32 q2, q3\n vqmovunt.s16 q0, q2\n vadd.i8 q0, q0, " zero "\n"

/* A row of outputs goes by periods of `tile` pixels; each period starts the constants again. */
typedef struct {
  const void *constants;
  int32_t period_bytes;
  int32_t in_step; /* bytes from the inputs of one period to those of the next */
} ap_helium_period;

static inline ap_helium_period ap_helium_period_of(const ap_call *call) {
  const ap_conv_params *p = call->params;
  const int32_t bytes = p->tile * p->out_channels;
  ap_helium_period period = {ap_data(call, p->weights), bytes, bytes * p->window.stride_x};
  return period;
}

#endif
