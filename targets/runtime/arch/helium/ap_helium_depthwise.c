#include "ap_helium_depthwise.h"

typedef struct {
  ap_helium_period period;
  int32_t tap_count, zero, low, high, ending;
} ap_depthwise_layer;

/* The frame. Neighbours are loaded together. */
#define AP_BYTES_LEFT AP_SLOT(0) /* and the offset of the next period's inputs */
#define AP_PERIOD AP_SLOT(8)     /* its constants and bytes */
#define AP_IN_STEP AP_SLOT(16)
#define AP_LIMITS AP_SLOT(20)

/* VRSHL rounds halves up, so VQDMLAH by 1 first takes one from negative values: in the second form, only from those
 * that have a right shift. */
#define AP_SCALE_DOWN(q) AP_HIGH_HALF(q) "vqdmlah.s32 " q ", " q ", r4\n" AP_SHIFT(q)
#define AP_SCALE_ANY(q)                                              \
  "vldrb.s32 q5, [r5], #4\n vshl.s32 " q ", " q ", q5\n" AP_HIGH_HALF(q) \
  "vand q4, " q ", q5\n vqdmlah.s32 " q ", q4, r4\n" AP_SHIFT(q)

/* r0 is the offset of a block's inputs from the taps, r3 the bytes left in the period, r8 the pairs of taps. */
AP_ASSEMBLY(ap_helium_lanes, (const ap_depthwise_layer *layer, const int8_t *const *taps, int8_t *out, int32_t bytes),
  "push {r4-r11, lr}\n vpush {d8-d15}\n"
  "ldm r0, {r5-r12}\n"
  "movs r4, #0\n"
  "push {r3-r7, r10, r11}\n"
  "and r10, r8, #1\n"
  "lsr r8, r8, #1\n"
  "mov r11, #32768\n"
  "movs r0, #0\n"

  /* A period, or what is left of one. */
  "1: ldrd r5, r6, " AP_PERIOD "\n"
  "ldr r4, " AP_IN_STEP "\n"
  "add r4, r0\n"
  "subs r7, r3, r6\n"
  "csel r3, r3, r6, lt\n"
  "strd r7, r4, " AP_BYTES_LEFT "\n"

  /* A block. */
  "2: vctp.8 r3\n"
  "mov r4, r1\n"
  "cmp r10, #0\n"
  "bne 0f\n" AP_NO_TAP
  "b 3f\n"
  "0: ldr r6, [r4], #4\n"
  "add r6, r0\n"
  "vpst\n vldrbt.8 q4, [r6]\n" AP_FIRST_TAP
  "3: wls lr, r8, 5f\n"
  "4: ldrd r6, r7, [r4], #8\n"
  "add r6, r0\n"
  "add r7, r0\n"
  "vpst\n vldrbt.8 q4, [r6]\n" AP_TWO_TAPS("vpst\n vldrbt.8 q7, [r7]\n")
  "le lr, 4b\n"
  "5: cmp r12, #1\n"
  "bge 7f\n" AP_RECTIFY("r9")
  "6: vpst\n vstrbt.8 q0, [r2], #16\n"
  "adds r0, #16\n"
  "subs r3, #16\n"
  "bgt 2b\n"

  "add r2, r3\n"
  "ldrd r3, r0, " AP_BYTES_LEFT "\n"
  "cmp r3, #0\n"
  "bgt 1b\n"
  "add sp, #28\n vpop {d8-d15}\n pop {r4-r11, pc}\n"

  "7:\n" AP_ADD_EVEN "mov r4, #1\n" AP_ADD_ODD
  "bne 8f\n" AP_EACH_SUM(AP_SCALE_DOWN)
  "9: ldrd r6, r7, " AP_LIMITS "\n" AP_NARROW
  "vqadd.s16 q0, q0, r9\n vqadd.s16 q2, q2, r9\n"
  "vqmovnb.s16 q0, q0\n vqmovnt.s16 q0, q2\n"
  "vdup.8 q4, r6\n vmax.s8 q0, q0, q4\n"
  "vdup.8 q4, r7\n vmin.s8 q0, q0, q4\n"
  "b 6b\n"
  "8:\n" AP_EACH_SUM(AP_SCALE_ANY) "b 9b\n")

AP_HOT static void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const int32_t count = p->window.size_y * p->window.size_x;
  const ap_depthwise_layer layer =
      {ap_helium_period_of(call), count, p->output_zero, p->low, p->high, p->scale_step};
  ap_helium_lanes(&layer, taps, out, pixels * p->out_channels);
}

AP_HOT int ap_helium_depthwise(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
