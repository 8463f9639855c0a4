/* What the int8 layers for processors with Arm's DSP extension share.
 *
 * Their inner loops need all fourteen registers, which no compiler grants to inline assembly at every level of
 * optimisation, so each is an AP_ASSEMBLY. It computes four channels at a time from one stream of constants that
 * holds, for each such block, its biases, weights, shifts and multipliers in the order they are loaded. If the channels
 * are no multiple of four, the last block overlaps the one before it; the last word of a run of inputs does the same.
 *
 * Each loop comes in two forms. The compiler picks the quick one where it can prove it exact.
 */
#ifndef AP_CONV_DSP_H
#define AP_CONV_DSP_H

#include "ap_assembly.h"
#include "ap_conv.h"

/* The assembly loads these fields in this order. */
typedef struct {
  int32_t is_signed; /* whether sums below zero survive the activation, and so must be rounded away from zero */
  int32_t output_zero;
  int32_t last_block; /* its first channel */
  int32_t steps;      /* words of input in a run; in a depthwise layer, pairs of taps */
  int32_t taps;       /* runs in a pixel's window */
  int32_t last_word;  /* its offset in a run; in a depthwise layer, the bytes that a stride skips */
} ap_dsp_shape;

typedef struct {
  ap_conv_params conv;
  ap_dsp_shape shape;
  int32_t is_quick;
  int32_t settles;    /* whether the outputs need `ap_dsp_settle` */
  int32_t span;       /* the output channels in one stream: those of a group, unless the layer is depthwise */
  int32_t span_bytes; /* of that stream */
} ap_dsp_params;

/* Clamps outputs to an activation narrower than int8. `to` may be `from`. */
void ap_dsp_settle(const ap_conv_params *p, const int8_t *from, int8_t *to, int32_t count);

/* Two inputs against a pair of channels' weights in the quick form, which it widens in place. */
#define AP_TWO_QUICK(x, w, even, odd)      \
  "smlad " odd ", " x ", " w ", " odd "\n" \
  "sxtb16 " w ", " w "\n"                  \
  "smlad " even ", " x ", " w ", " even "\n"

/* Gives the odd channel of a pair its own sum and bias. */
#define AP_PART_QUICK(even, odd, bias) "sub " odd ", " odd ", " even "\n add " odd ", " bias ", " odd ", asr #8\n"
#define AP_PART_ANY(even, odd, bias) "add " odd ", " odd ", " bias "\n"

/* From sums to outputs. A multiplier m is stored as 2m - 2^32, so one instruction gives round(sum * m / 2^31).
 * The shift that follows leaves its rounding bit in the carry. The shift is r0's low byte, the zero point r2. */
#define AP_SCALE(sum, multiplier) "smmlar " sum ", " sum ", " multiplier ", " sum "\n"
#define AP_AWAY(sum) "add " sum ", " sum ", " sum ", asr #31\n"
#define AP_STORE(sum, out)                  \
  "asrs " sum ", " sum ", r0\n"             \
  "adc " sum ", " sum ", r2\n"              \
  "ssat " sum ", #8, " sum "\n"             \
  "strb " sum ", [" out "], #1\n"
#define AP_NEXT_SHIFT "lsrs r0, r0, #8\n"

/* The same for a shift that may be 0, which neither rounds nor touches the carry. */
#define AP_STORE_ANY(sum, out)                  \
  "uxtb r1, r0\n"                               \
  "cmp r1, #1\n"                                \
  "it cs\n"                                     \
  "addcs " sum ", " sum ", " sum ", asr #31\n"  \
  AP_STORE(sum, out)
#define AP_RAISE(sum) "lsl " sum ", " sum ", r0\n"

/* One pixel's block, from the sums in r4-r7 and the stream in lr. The frame starts with is_signed, output_zero and the
 * output pointer, which is left advanced in r3; its next two words are left in r8 and r9. */
#define AP_SCALE_FOUR                                                                 \
  "ldm lr!, {r0, r8-r11}\n"                                                           \
  AP_SCALE("r4", "r8") AP_SCALE("r5", "r9") AP_SCALE("r6", "r10") AP_SCALE("r7", "r11") \
  "ldm sp, {r1-r3, r8, r9}\n"
#define AP_EACH_OF_FOUR(DO) DO("r4") AP_NEXT_SHIFT DO("r5") AP_NEXT_SHIFT DO("r6") AP_NEXT_SHIFT DO("r7")
#define AP_STORE_ONE(sum) AP_STORE(sum, "r3")
#define AP_STORE_ANY_ONE(sum) AP_STORE_ANY(sum, "r3")
#define AP_FINISH_QUICK                                   \
  AP_SCALE_FOUR                                           \
  "cbz r1, 9f\n"                                          \
  AP_AWAY("r4") AP_AWAY("r5") AP_AWAY("r6") AP_AWAY("r7") \
  "9:\n"                                                  \
  AP_EACH_OF_FOUR(AP_STORE_ONE)
#define AP_FINISH_ANY       \
  "ldr r0, [lr], #4\n"      \
  AP_EACH_OF_FOUR(AP_RAISE) \
  AP_SCALE_FOUR             \
  AP_EACH_OF_FOUR(AP_STORE_ANY_ONE)

#endif
