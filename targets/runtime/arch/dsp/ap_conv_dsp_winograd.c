#include "ap_conv_dsp_winograd.h"

#include "ap_dsp_steps.h"

enum { PLANES = 6, QUAD = 4, INPUT_STEP = 2 * PLANES, WEIGHT_STEP = 4 * PLANES };

AP_STEP uint32_t plus(uint32_t a, uint32_t b) {
  __asm__("sadd16 %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

AP_STEP uint32_t minus(uint32_t a, uint32_t b) {
  __asm__("ssub16 %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

AP_STEP uint32_t twice(uint32_t a) { return plus(a, a); }

/* The polynomials of the method at 0, 1, -1, 2, -2 and infinity. */
AP_STEP void spread_inputs(ap_halves *to, uint32_t d0, uint32_t d1, uint32_t d2, uint32_t d3, uint32_t d4, uint32_t d5) {
  const uint32_t even = minus(d4, d2), odd = twice(minus(d3, d1));
  to[0] = plus(twice(twice(minus(d0, d2))), even);
  to[10] = minus(minus(d5, d3), twice(odd));
  to[6] = plus(even, odd), to[8] = minus(even, odd);
  const uint32_t far_even = minus(d4, twice(twice(d2))), far_odd = minus(d3, twice(twice(d1)));
  to[2] = plus(far_even, far_odd), to[4] = minus(far_even, far_odd);
}

AP_STEP void spread_weights(ap_halves *to, uint32_t g0, uint32_t g1, uint32_t g2) {
  const uint32_t ends = plus(g0, g2), far_ends = plus(g0, twice(twice(g2)));
  to[0] = g0, to[4] = plus(ends, g1), to[8] = minus(ends, g1);
  to[12] = plus(far_ends, twice(g1)), to[16] = minus(far_ends, twice(g1)), to[20] = g2;
}

/* One lane's column, from its six pixels. */
AP_HOT AP_APART void spread_column(ap_halves *to, const int8_t *const *in, int32_t channels) {
  for (int32_t at = 0; at < channels; at += 4, to += 2 * INPUT_STEP) {
#define AP_WORD(row) *(const ap_quad *)(in[row] + at)
    const uint32_t d0 = AP_WORD(0), d1 = AP_WORD(1), d2 = AP_WORD(2), d3 = AP_WORD(3), d4 = AP_WORD(4), d5 = AP_WORD(5);
#define AP_SIX(widen) widen(d0), widen(d1), widen(d2), widen(d3), widen(d4), widen(d5)
    spread_inputs(to, AP_SIX(ap_dsp_even));
    spread_inputs(to + INPUT_STEP, AP_SIX(ap_dsp_odd));
  }
}

AP_HOT AP_APART void spread_quad(const ap_call *call, int32_t unit, int32_t units, ap_halves *to) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t pairs = (w->out_width + 1) / 2;
  const int8_t *rows[PLANES], *in[PLANES];
  ap_conv_list_rows(call, unit, 0, units + 2, rows);
  for (int32_t y = units + 2; y < PLANES; y++) rows[y] = NULL;
  for (int32_t column = 0; column < pairs + 2; column++, to += w->channels / 2 * INPUT_STEP) {
    for (int32_t lane = 0, x = column - w->pad_x; lane < 2; lane++, x += w->out_width - pairs) {
      for (int y = 0; y < PLANES; y++) in[y] = ap_conv_pixel(call, rows[y], x);
      spread_column(to + lane, in, w->channels);
    }
  }
}

/* Returns what follows the weights. */
AP_HOT AP_APART const ap_halves *spread_block(ap_halves *to, const ap_halves *from, int32_t words) {
  for (; words > 0; words--, to += 2 * WEIGHT_STEP - 4) {
    for (int channel = 0; channel < 4; channel++, from += 3, to++) {
      const uint32_t g0 = from[0], g1 = from[1], g2 = from[2];
      spread_weights(to, ap_dsp_even(g0), ap_dsp_even(g1), ap_dsp_even(g2));
      spread_weights(to + WEIGHT_STEP, ap_dsp_odd(g0), ap_dsp_odd(g1), ap_dsp_odd(g2));
    }
  }
  return from;
}

/* r6 walks the inputs and r7 the weights. The sums are r4, r5 and r8 to lr, by channel and lane. */
#define AP_HALF_STEP(at, a0, b0, a1, b1)                                                          \
  "ldr r2, [r7, #96 * \\step + " at "]\n ldr r3, [r7, #96 * \\step + " at " + 4]\n"               \
  "smlad " a0 ", r0, r2, " a0 "\n smlad " b0 ", r1, r2, " b0 "\n"                                 \
  "smlad " a1 ", r0, r3, " a1 "\n smlad " b1 ", r1, r3, " b1 "\n"
#define AP_STEPS(indices)                                                                         \
  ".irp step, " indices "\n"                                                                      \
  "ldr r0, [r6, #48 * \\step]\n ldr r1, [r6, #48 * \\step + 4]\n"                                 \
  AP_HALF_STEP("0", "r4", "r5", "r8", "r9") AP_HALF_STEP("8", "r10", "r11", "r12", "lr")          \
  ".endr\n"

#define AP_SUMS 0
#define AP_INPUTS 4
#define AP_WEIGHTS 8
#define AP_PLANE_BYTES 12 /* from a plane's first weights to their end */
#define AP_SUMS_END 16
#define AP_IS_ODD 20 /* whether the first turn of the loop has six steps, not twelve */
#define AP_END 24
#define AP_FRAME_BYTES 28

/* Each plane's sums for four channels of a pair of pixels. The steps are a multiple of six. */
AP_ASSEMBLY(ap_dsp_planes, (ap_sum *sums, const ap_halves *in, const ap_halves *weights, int32_t steps),
  "push {r4-r11, lr}\n"
  "add r4, r0, #6 * 32\n"
  "ands r5, r3, #2\n"
  "itt ne\n subne r1, r1, #6 * 48\n subne r2, r2, #6 * 96\n"
  "it ne\n addne r3, r3, #6\n"
  "movs r6, #96\n mul r3, r3, r6\n"
  "push {r0-r6}\n"
  "mov r6, r1\n mov r7, r2\n"
  "1:\n" /* each plane */
  "add r3, r7\n str r3, " AP_SLOT(AP_END) "\n"
  "cmp r5, #0\n"
  ".irp sum, r4, r5, r8, r9, r10, r11, r12, lr\n mov \\sum, #0\n .endr\n"
  "bne 3f\n"
  ".balign 4\n"
  "2:\n" AP_STEPS("0, 1, 2, 3, 4, 5")
  "3:\n" AP_STEPS("6, 7, 8, 9, 10, 11")
  "add r6, r6, #12 * 48\n add r7, r7, #12 * 96\n"
  "ldr r0, " AP_SLOT(AP_END) "\n"
  "cmp r7, r0\n"
  "bne 2b\n"
  "ldr r0, " AP_SLOT(AP_SUMS) "\n ldr r6, " AP_SLOT(AP_INPUTS) "\n ldr r7, " AP_SLOT(AP_WEIGHTS) "\n"
  "ldr r3, " AP_SLOT(AP_PLANE_BYTES) "\n ldr r1, " AP_SLOT(AP_SUMS_END) "\n"
  "stm r0!, {r4, r5, r8-r12, lr}\n"
  "adds r6, #8\n adds r7, #16\n"
  "stm sp, {r0, r6, r7}\n"
  "ldr r5, " AP_SLOT(AP_IS_ODD) "\n"
  "cmp r0, r1\n"
  "bne 1b\n"
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"
  "pop {r4-r11, pc}\n")

/* What a pair's outputs need. The assembly loads these fields in this order. */
typedef struct {
  int8_t *rows[QUAD]; /* a row past the band's end is the first again, which is stored last */
  int32_t output_zero, lane_bytes;
  const ap_halves *scales;
} outputs;

#define AP_THIRD "0xAAAAAAAB" /* the inverse of 3, modulo 2^32 */
#define AP_ROWS 0
#define AP_ZERO 16
#define AP_LANE_BYTES 20
#define AP_SCALES 24
#define AP_LAST_SUMS 28
#define AP_FINISH_FRAME_BYTES 32
#define AP_EACH_ROW(DO) DO("r2") DO("r3") DO("r4") DO("r5")
#define AP_UNSCALE(sum) "mul " sum ", " sum ", lr\n add " sum ", r8, " sum ", asr #3\n" AP_SCALE(sum, "r9")
#define AP_NARROW(sum) AP_DIVIDE(sum, "r10", "r11") AP_SATURATE(sum)
#define AP_NOTHING(sum) ""

/* r0 walks the sums m0 to m5, and r1 is the outputs' offset in their rows. The weights' planes lack their factors of
 * 6, -4, -4, 1, 1 and 24, which are applied here. */
#define AP_FINISH(ROUND)                                                                          \
  "push {r4-r11, lr}\n"                                                                           \
  "ldm r2, {r4-r10}\n"                                                                            \
  "add r11, r0, #32\n"                                                                            \
  "push {r4-r11}\n"                                                                               \
  "mov r11, r8\n"                                                                                 \
  "movw lr, #" AP_THIRD " & 0xFFFF\n movt lr, #" AP_THIRD " >> 16\n"                              \
  "1:\n" /* each channel */                                                                       \
  "ldr r2, " AP_SLOT(AP_SCALES) "\n ldm r2!, {r8-r10}\n str r2, " AP_SLOT(AP_SCALES) "\n"         \
  "2:\n" /* each lane */                                                                          \
  "ldr r2, [r0]\n ldr r3, [r0, #32]\n ldr r4, [r0, #64]\n"                                        \
  "ldr r6, [r0, #96]\n ldr r7, [r0, #128]\n ldr r5, [r0, #160]\n"                                 \
  "sub r12, r3, r4\n add r3, r4\n"                          /* m1 - m2, m1 + m2 */                \
  "adds r4, r6, r7\n subs r6, r6, r7\n"                     /* m3 + m4, m3 - m4 */                \
  "add r2, r2, r2, lsl #1\n add r2, r4, r2, lsl #1\n sub r2, r2, r3, lsl #2\n"                    \
  "subs r4, r4, r3\n lsls r4, r4, #2\n"                                                           \
  "sub r3, r6, r12, lsl #1\n lsls r3, r3, #1\n"                                                   \
  "add r5, r5, r5, lsl #1\n add r5, r6\n lsls r5, r5, #3\n sub r5, r5, r12, lsl #2\n"             \
  AP_EACH_ROW(AP_UNSCALE) AP_EACH_ROW(ROUND) AP_EACH_ROW(AP_NARROW)                               \
  "ldr r6, " AP_SLOT(AP_ROWS + 12) "\n ldr r7, " AP_SLOT(AP_ROWS + 8) "\n"                        \
  "ldr r12, " AP_SLOT(AP_ROWS + 4) "\n"                                                           \
  "strb r5, [r6, r1]\n strb r4, [r7, r1]\n strb r3, [r12, r1]\n"                                  \
  "ldr r6, " AP_SLOT(AP_ROWS) "\n ldr r7, " AP_SLOT(AP_LANE_BYTES) "\n"                           \
  "ldr r3, " AP_SLOT(AP_LAST_SUMS) "\n"                                                           \
  "strb r2, [r6, r1]\n"                                                                           \
  "adds r0, #4\n add r1, r7\n"                                                                    \
  "subs r3, r3, r0\n"                                                                             \
  "lsls r2, r3, #30\n"                                                                            \
  "bcs 2b\n"                                                                                      \
  "sub r1, r1, r7, lsl #1\n adds r1, #1\n"                                                        \
  "cmp r3, #0\n"                                                                                  \
  "bne 1b\n"                                                                                      \
  "add sp, #" AP_TEXT(AP_FINISH_FRAME_BYTES) "\n"                                                 \
  "pop {r4-r11, pc}\n"

AP_ASSEMBLY(ap_dsp_planes_finish, (const ap_sum *sums, int32_t at, const outputs *to), AP_FINISH(AP_NOTHING))
AP_ASSEMBLY(ap_dsp_planes_finish_signed, (const ap_sum *sums, int32_t at, const outputs *to), AP_FINISH(AP_AWAY))

/* Four channels of the units from `first` to `end`. */
AP_HOT AP_APART void multiply(const ap_call *call, int32_t first, int32_t end, int32_t channel,
                              const ap_halves *scales) {
  const ap_conv_dsp_winograd_params *p = call->params;
  const int32_t width = p->conv.window.out_width, pairs = (width + 1) / 2, out_step = p->conv.out_channels;
  const int32_t column_steps = p->conv.window.channels / 2;
  const ap_halves *const weights = call->scratch, *in = weights + 3 * column_steps * WEIGHT_STEP;
  ap_sum sums[PLANES * 8];
  outputs to;
  to.output_zero = p->conv.output_zero, to.lane_bytes = (width - pairs) * out_step, to.scales = scales;
  for (int32_t unit = first; unit < end; unit += QUAD, in += 2 * column_steps * INPUT_STEP) {
    for (int32_t y = 0; y < QUAD; y++) to.rows[y] = ap_row(call, 1, unit + y < end ? unit + y : unit);
    for (int32_t at = channel; at < pairs * out_step; at += out_step, in += column_steps * INPUT_STEP) {
      ap_dsp_planes(sums, in, weights, 3 * column_steps);
      (p->is_signed ? ap_dsp_planes_finish_signed : ap_dsp_planes_finish)(sums, at, &to);
    }
  }
}

AP_HOT int ap_conv_dsp_winograd(const ap_call *call) {
  const ap_conv_dsp_winograd_params *p = call->params;
  const int32_t column_steps = p->conv.window.channels / 2, last = p->conv.out_channels - 4;
  const int32_t quad_halves = ((p->conv.window.out_width + 1) / 2 + 2) * column_steps * INPUT_STEP;
  ap_halves *const weights = call->scratch;
  for (int32_t first = call->first, end; first < call->end; first = end) {
    end = first + QUAD * p->conv.tile < call->end ? first + QUAD * p->conv.tile : call->end;
    ap_halves *quad = weights + 3 * column_steps * WEIGHT_STEP;
    for (int32_t unit = first; unit < end; unit += QUAD, quad += quad_halves) {
      spread_quad(call, unit, end - unit < QUAD ? end - unit : QUAD, quad);
    }
    const ap_halves *stream = ap_data(call, p->conv.weights);
    for (int32_t channel = 0; channel < last + 4; channel += 4, stream += 12) {
      stream = spread_block(weights, stream, 3 * column_steps / 2);
      multiply(call, first, end, channel < last ? channel : last, stream);
    }
  }
  for (int32_t unit = call->first; p->settles && unit < call->end; unit++) {
    int8_t *const row = ap_row(call, 1, unit);
    ap_dsp_settle(&p->conv, row, row, p->conv.window.out_width * p->conv.out_channels);
  }
  return 0;
}
