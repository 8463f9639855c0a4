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

#define AP_CONSTANT(q) "vldrw.32 " q ", [r5], #16\n"

#define AP_LANE_BIAS AP_CONSTANT("q0") AP_CONSTANT("q1") AP_CONSTANT("q2") AP_CONSTANT("q3")

#define AP_WIDEN(products, lower, upper)           \
  "vmovlb.s16 q5, " products "\n"                  \
  "vqdmlah.s32 " upper ", " products ", r11\n"     \
  "vadd.i32 " lower ", " lower ", q5\n"

/* Adds the tap whose inputs are in q4. */
#define AP_ONE_TAP                                 \
  AP_CONSTANT("q5")                                \
  "vmullb.s8 q6, q4, q5\n vmullt.s8 q4, q4, q5\n"  \
  AP_WIDEN("q6", "q0", "q1") AP_WIDEN("q4", "q2", "q3")

/* Adds two taps. The first one's inputs are in q4; `load` puts the second one's in q7. */
#define AP_TWO_TAPS(load)                                      \
  AP_CONSTANT("q5")                                            \
  "vmullb.s8 q6, q4, q5\n" load "vmullt.s8 q4, q4, q5\n"       \
  "vldrw.32 q5, [r5]\n"                                        \
  "vmullb.s8 q5, q7, q5\n vadd.i16 q6, q6, q5\n"               \
  AP_CONSTANT("q5")                                            \
  "vmullt.s8 q5, q7, q5\n vadd.i16 q4, q4, q5\n"               \
  AP_WIDEN("q6", "q0", "q1") AP_WIDEN("q4", "q2", "q3")

#define AP_HIGH_HALF(q) AP_CONSTANT("q4") "vqrdmulh.s32 " q ", " q ", q4\n vldrb.s32 q5, [r5], #4\n"

#define AP_SHIFT(q) "vrshl.s32 " q ", " q ", q5\n"

#define AP_EACH_SUM(scale) scale("q0") scale("q1") scale("q2") scale("q3")

/* Leaves the even lanes in q0 and the odd ones in q2, as 16 bits each. */
#define AP_NARROW "vqmovnb.s32 q0, q0\n vqmovnt.s32 q0, q1\n vqmovnb.s32 q2, q2\n vqmovnt.s32 q2, q3\n"

/* From a rectified layer's sums to bytes in q0. `zero` holds -128 or 128. */
#define AP_SCALE_PLAIN(q) AP_HIGH_HALF(q) AP_SHIFT(q)
#define AP_RECTIFY(zero) \
  AP_EACH_SUM(AP_SCALE_PLAIN) AP_NARROW "vqmovunb.s16 q0, q0\n vqmovunt.s16 q0, q2\n vadd.i8 q0, q0, " zero "\n"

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
