#include "ap_conv_dsp_winograd.h"

#include "ap_dsp_steps.h"

enum { PLANES = 6, QUAD = 4, SLICE = 8, STEPS = SLICE / 2 };

/* In words: a step of one plane's weights, all planes of them, a column's inputs and a pair's sums. */
enum { TAPS = 3 * 4, WEIGHTS = PLANES * STEPS * TAPS, COLUMN = PLANES * STEPS, PAIR = PLANES * 8 };

/* In words of the stream: a block's weights for a word of inputs, and its scales. */
enum { PACKED = 3 * TAPS, SCALES = 3 * 4 };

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
AP_STEP void spread_inputs(ap_halves *to, uint32_t d0, uint32_t d1, uint32_t d2, uint32_t d3, uint32_t d4,
                           uint32_t d5) {
  const uint32_t even = minus(d4, d2), odd = twice(minus(d3, d1));
  to[0] = plus(twice(twice(minus(d0, d2))), even);
  to[5 * STEPS] = minus(minus(d5, d3), twice(odd));
  to[3 * STEPS] = plus(even, odd), to[4 * STEPS] = minus(even, odd);
  const uint32_t far_even = minus(d4, twice(twice(d2))), far_odd = minus(d3, twice(twice(d1)));
  to[STEPS] = plus(far_even, far_odd), to[2 * STEPS] = minus(far_even, far_odd);
}

AP_STEP void spread_weights(ap_halves *to, uint32_t g0, uint32_t g1, uint32_t g2) {
  enum { PLANE = STEPS * TAPS };
  const uint32_t ends = plus(g0, g2), far_ends = plus(g0, twice(twice(g2)));
  to[0] = g0, to[PLANE] = plus(ends, g1), to[2 * PLANE] = minus(ends, g1);
  to[3 * PLANE] = plus(far_ends, twice(g1)), to[4 * PLANE] = minus(far_ends, twice(g1)), to[5 * PLANE] = g2;
}

/* A word of channels in neighbouring columns, from `at` bytes into each of six rows. */
AP_HOT AP_APART void spread_columns(ap_halves *to, const int8_t *const *in, int32_t at, int32_t channels,
                                    const ap_halves *end) {
  do {
#define AP_WORD(row) *(const ap_quad *)(in[row] + at)
    const uint32_t d0 = AP_WORD(0), d1 = AP_WORD(1), d2 = AP_WORD(2);
    const uint32_t d3 = AP_WORD(3), d4 = AP_WORD(4), d5 = AP_WORD(5);
#define AP_SIX(widen) widen(d0), widen(d1), widen(d2), widen(d3), widen(d4), widen(d5)
    spread_inputs(to, AP_SIX(ap_dsp_even));
    spread_inputs(to + 1, AP_SIX(ap_dsp_odd));
    at += channels;
  } while ((to += COLUMN) < end);
}

AP_STEP void spread_tap(ap_halves *to, const ap_halves *from) {
  const uint32_t g0 = from[0], g1 = from[1], g2 = from[2];
  spread_weights(to, ap_dsp_even(g0), ap_dsp_even(g1), ap_dsp_even(g2));
  spread_weights(to + TAPS, ap_dsp_odd(g0), ap_dsp_odd(g1), ap_dsp_odd(g2));
}

/* A block's weights for a word of inputs. */
AP_HOT AP_APART void spread_block(ap_halves *to, const ap_halves *from) {
  for (const ap_halves *const end = to + TAPS; to != end; to += 2, from += 6) {
    spread_tap(to, from);
    spread_tap(to + 1, from + 3);
  }
}

/* r6 walks the inputs and r7 the weights. The sums are r4, r5 and r8 to lr, by channel and column. Each of a step's
 * inputs is loaded once, and serves as the right column's before it is the left one's. */
#define AP_TWO_CHANNELS(at, left, right, a0, b0, a1, b1)                                    \
  "ldr r2, [r7, #48 * \\step + " at "]\n ldr r3, [r7, #48 * \\step + " at " + 4]\n"         \
  "smlad " a0 ", " left ", r2, " a0 "\n smlad " b0 ", " right ", r2, " b0 "\n"              \
  "smlad " a1 ", " left ", r3, " a1 "\n smlad " b1 ", " right ", r3, " b1 "\n"
#define AP_TAP(tap, left, right)                                                            \
  "ldr " right ", [r6, #4 * \\step + 96 * (" tap " + 1)]\n"                                 \
  AP_TWO_CHANNELS("16 * " tap, left, right, "r4", "r5", "r8", "r9")                         \
  AP_TWO_CHANNELS("16 * " tap " + 8", left, right, "r10", "r11", "r12", "lr")
#define AP_STEPS(indices)                                                                   \
  ".irp step, " indices "\n"                                                                \
  "ldr r0, [r6, #4 * \\step]\n"                                                             \
  AP_TAP("0", "r0", "r1") AP_TAP("1", "r1", "r0") AP_TAP("2", "r0", "r1")                   \
  ".endr\n"
#define AP_ZERO_SUM(sum) "mov " sum ", #0\n"

/* The assembly loads these fields in this order. */
typedef struct {
  const ap_halves *weights;
  const ap_halves *resumed_end; /* of the weights, or NULL in the first slice, whose sums start from zero */
  int32_t is_short;             /* whether the slice has only its second word */
} slice;

#define AP_SUMS 0
#define AP_SUMS_END 4
#define AP_RESUMED_END 8
#define AP_IS_SHORT 12
#define AP_WEIGHTS_END 16
#define AP_FRAME_BYTES 20

/* Adds a slice's products to the sums of one block, along a quad. */
AP_ASSEMBLY(ap_dsp_planes, (ap_halves *sums, const ap_halves *sums_end, const ap_halves *in, const slice *job),
  "push {r4-r11, lr}\n"
  "mov r6, r2\n"
  "ldr r7, [r3]\n ldr r2, [r3, #4]\n ldr r3, [r3, #8]\n"
  "add r4, r7, #6 * 192\n"
  "push {r0-r4}\n"
  "1:\n" /* each pair */
  "cbnz r2, 3f\n"
  "2:\n" /* each plane of the first slice */
  "ldr r1, " AP_SLOT(AP_IS_SHORT) "\n"
  AP_EACH_SUM(AP_ZERO_SUM)
  "cbz r1, 4f\n"
  "b 5f\n"
  ".balign 4\n"
  "3:\n" /* each plane of a later one */
  "ldm r0, {r4, r5, r8-r12, lr}\n"
  "4:\n" AP_STEPS("0, 1")
  "5:\n" AP_STEPS("2, 3")
  "ldr r0, " AP_SLOT(AP_SUMS) "\n ldr r2, " AP_SLOT(AP_RESUMED_END) "\n ldr r3, " AP_SLOT(AP_WEIGHTS_END) "\n"
  "adds r6, #16\n adds r7, #192\n"
  "stm r0!, {r4, r5, r8-r12, lr}\n"
  "str r0, " AP_SLOT(AP_SUMS) "\n"
  "cmp r7, r2\n"
  "blo 3b\n"
  "cmp r7, r3\n"
  "bne 2b\n"
  "ldr r1, " AP_SLOT(AP_SUMS_END) "\n"
  "adds r6, #96\n sub r7, r7, #6 * 192\n"
  "cmp r0, r1\n"
  "bne 1b\n"
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"
  "pop {r4-r11, pc}\n")

/* What a quad's outputs need. The assembly loads these fields in this order. */
typedef struct {
  int8_t *rows[QUAD]; /* a row past the band's end is the first again, which is stored last */
  const ap_halves *scales; /* a block's */
  int32_t pixel_bytes, output_zero;
} outputs;

#define AP_THIRD "0xAAAAAAAB" /* the inverse of 3, modulo 2^32 */
#define AP_WORDS 0            /* a pair's outputs, by column, row and channel */
#define AP_AT 32
#define AP_LAST_AT 36
#define AP_ROWS 40
#define AP_SCALES 56
#define AP_PIXEL_BYTES 60
#define AP_FINISH_FRAME_BYTES 64
#define AP_EACH_ROW(DO) DO("r2") DO("r3") DO("r4") DO("r5")
#define AP_UNSCALE(sum) "mul " sum ", " sum ", lr\n add " sum ", r8, " sum ", asr #3\n" AP_SCALE(sum, "r9")
#define AP_NARROW(sum) AP_AWAY(sum) AP_DIVIDE(sum, "r10", "r11") AP_SATURATE(sum)

/* One channel of a column, from its sums m0 to m5. The weights' planes lack their factors of 6, -4, -4, 1, 1 and 24,
 * which are applied here. */
#define AP_COLUMN(column)                                                                   \
  "ldr r2, [r0, #4 * " column "]\n ldr r3, [r0, #4 * " column " + 32]\n"                    \
  "ldr r4, [r0, #4 * " column " + 64]\n ldr r6, [r0, #4 * " column " + 96]\n"               \
  "ldr r7, [r0, #4 * " column " + 128]\n ldr r5, [r0, #4 * " column " + 160]\n"             \
  "sub r12, r3, r4\n add r3, r4\n"      /* m1 - m2, m1 + m2 */                              \
  "adds r4, r6, r7\n subs r6, r6, r7\n" /* m3 + m4, m3 - m4 */                              \
  "add r2, r2, r2, lsl #1\n add r2, r4, r2, lsl #1\n sub r2, r2, r3, lsl #2\n"              \
  "subs r4, r4, r3\n lsls r4, r4, #2\n"                                                     \
  "sub r3, r6, r12, lsl #1\n lsls r3, r3, #1\n"                                             \
  "add r5, r5, r5, lsl #1\n add r5, r6\n lsls r5, r5, #3\n sub r5, r5, r12, lsl #2\n"       \
  AP_EACH_ROW(AP_UNSCALE) AP_EACH_ROW(AP_NARROW)                                            \
  "strb r2, [r1, #16 * " column "]\n strb r3, [r1, #16 * " column " + 4]\n"                 \
  "strb r4, [r1, #16 * " column " + 8]\n strb r5, [r1, #16 * " column " + 12]\n"

/* From the frame to the rows in r2 to r5, r1 bytes into each. */
#define AP_LOAD_WORD(to, column, row) "ldr " to ", " AP_SLOT(AP_WORDS + 16 * column + 4 * row) "\n"
#define AP_STORE_COLUMN(column)                                                             \
  AP_LOAD_WORD("r8", column, 0) AP_LOAD_WORD("r9", column, 1)                               \
  AP_LOAD_WORD("r10", column, 2) AP_LOAD_WORD("r12", column, 3)                             \
  "str r12, [r5, r1]\n str r10, [r4, r1]\n str r9, [r3, r1]\n str r8, [r2, r1]\n"

/* One block of the pixels that lie from `at` to `last_at` bytes into a quad's rows. They are stored as words, which
 * matters to a slow memory. r0 walks the sums, and r1 the channels in the frame. */
AP_ASSEMBLY(ap_dsp_planes_finish, (const ap_halves *sums, int32_t at, int32_t last_at, const outputs *to),
  "push {r4-r11, lr}\n"
  "ldm r3, {r4-r9, r11}\n"
  "push {r1, r2, r4-r9}\n"
  "sub sp, #" AP_TEXT(AP_AT) "\n"
  "movw lr, #" AP_THIRD " & 0xFFFF\n movt lr, #" AP_THIRD " >> 16\n"
  "1:\n" /* each pair */
  "mov r1, sp\n"
  "movs r3, #0\n"
  "2:\n" /* each channel, whose number is in r3 */
  "ldr r2, " AP_SLOT(AP_SCALES) "\n"
  "add r2, r2, r3, lsl #2\n"
  "ldr r8, [r2]\n ldr r9, [r2, #16]\n ldr r10, [r2, #32]\n"
  AP_COLUMN("0") AP_COLUMN("1")
  "adds r0, #8\n adds r1, #1\n"
  "mov r3, sp\n subs r3, r1, r3\n"
  "cmp r3, #4\n"
  "bne 2b\n"
  "add r1, sp, #" AP_TEXT(AP_ROWS) "\n ldm r1, {r2-r5}\n"
  "ldr r1, " AP_SLOT(AP_AT) "\n ldr r6, " AP_SLOT(AP_PIXEL_BYTES) "\n ldr r7, " AP_SLOT(AP_LAST_AT) "\n"
  AP_STORE_COLUMN(0)
  "cmp r1, r7\n"
  "beq 3f\n"
  "add r1, r6\n"
  AP_STORE_COLUMN(1)
  "add r6, r1\n str r6, " AP_SLOT(AP_AT) "\n"
  "adds r0, #5 * 32\n" /* past the other planes */
  "cmp r1, r7\n"
  "bne 1b\n"
  "3:\n"
  "add sp, #" AP_TEXT(AP_FINISH_FRAME_BYTES) "\n"
  "pop {r4-r11, pc}\n")

/* Half-open ranges of a layer's outputs, and where their scratch lies. */
typedef struct {
  int32_t first_unit, end_unit, first_column, end_column, first_block, end_block;
  ap_halves *inputs, *sums;
  int32_t quad_sums; /* the words of sums that a quad has for each block; its inputs take one pair's more */
} tile;

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }

static inline int32_t quads_of(const tile *t) { return (t->end_unit - t->first_unit + QUAD - 1) / QUAD; }

static inline const ap_halves *block_at(const ap_call *call, int32_t block) {
  const ap_conv_params *p = call->params;
  return (const ap_halves *)ap_data(call, p->weights) + block * (p->window.channels / 4 * PACKED + SCALES);
}

/* The slice of a quad's inputs that ends at a channel. Rows past the band's end repeat the last, and cancel out. */
AP_HOT AP_APART void spread_quad(const ap_call *call, const tile *t, int32_t unit, int32_t end_channel, ap_halves *to) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t listed = least(t->end_unit - unit, QUAD) + 2, end_x = t->end_column + 2 - w->pad_x;
  const int8_t *rows[PLANES], *in[PLANES];
  ap_conv_list_rows(call, unit, 0, listed, rows);
  for (int32_t y = listed; y < PLANES; y++) rows[y] = rows[y - 1];
  for (int32_t x = t->first_column - w->pad_x, count; x < end_x; x += count, to += count * COLUMN) {
    const int32_t is_inside = (uint32_t)x < (uint32_t)w->width;
    count = ap_conv_adjoining(w, x, end_x - x);
    for (int y = 0; y < PLANES; y++) {
      if (is_inside && rows[y]) {
        in[y] = rows[y] + x * w->channels;
      } else {
        in[y] = ap_data(call, p->padding), count = least(count, p->padded_run + 2);
      }
    }
    if (end_channel >= SLICE) spread_columns(to, in, end_channel - SLICE, w->channels, to + count * COLUMN);
    spread_columns(to + STEPS / 2, in, end_channel - 4, w->channels, to + count * COLUMN);
  }
}

/* Adds the products of the slice whose inputs are in scratch to all the sums. */
AP_HOT AP_APART void add_slice(const ap_call *call, const tile *t, int32_t end_channel) {
  ap_halves *const weights = call->scratch, *sums = t->sums;
  const slice job = {weights, end_channel > SLICE ? weights + WEIGHTS : NULL, end_channel < SLICE};
  for (int32_t block = t->first_block; block < t->end_block; block++) {
    const ap_halves *const last_word = block_at(call, block) + (end_channel / 4 - 1) * PACKED;
    if (!job.is_short) spread_block(weights, last_word - PACKED);
    spread_block(weights + STEPS / 2 * TAPS, last_word);
    for (const ap_halves *in = t->inputs; in != t->sums; in += t->quad_sums + PAIR, sums += t->quad_sums) {
      ap_dsp_planes(sums, sums + t->quad_sums, in, &job);
    }
  }
}

AP_HOT AP_APART void finish(const ap_call *call, const tile *t) {
  const ap_conv_params *p = call->params;
  const int32_t pixel_bytes = p->out_channels, block_sums = quads_of(t) * t->quad_sums;
  const int32_t first_at = t->first_column * pixel_bytes, last_at = (t->end_column - 1) * pixel_bytes;
  const ap_halves *quad = t->sums;
  outputs to;
  to.pixel_bytes = pixel_bytes, to.output_zero = p->output_zero;
  for (int32_t unit = t->first_unit; unit < t->end_unit; unit += QUAD, quad += t->quad_sums) {
    for (int32_t y = 0; y < QUAD; y++) to.rows[y] = ap_row(call, 1, unit + y < t->end_unit ? unit + y : unit);
    const ap_halves *sums = quad;
    for (int32_t block = t->first_block; block < t->end_block; block++, sums += block_sums) {
      const int32_t channel = least(4 * block, pixel_bytes - 4);
      to.scales = block_at(call, block + 1) - SCALES;
      ap_dsp_planes_finish(sums, first_at + channel, last_at + channel, &to);
    }
  }
}

AP_STEP void compute(const ap_call *call, const tile *t) {
  const int32_t channels = ((const ap_conv_params *)call->params)->window.channels;
  const int has_inputs = channels == SLICE && t->first_block; /* a single slice stays for the later blocks */
  for (int32_t end_channel = SLICE - channels % SLICE; end_channel <= channels; end_channel += SLICE) {
    ap_halves *to = t->inputs;
    for (int32_t unit = t->first_unit; !has_inputs && unit < t->end_unit; unit += QUAD, to += t->quad_sums + PAIR) {
      spread_quad(call, t, unit, end_channel, to);
    }
    add_slice(call, t, end_channel);
  }
  finish(call, t);
}

AP_HOT int ap_conv_dsp_winograd(const ap_call *call) {
  const ap_conv_dsp_winograd_params *p = call->params;
  const int32_t width = p->conv.window.out_width, blocks = (p->conv.out_channels + 3) / 4;
  tile t;
  t.inputs = (ap_halves *)call->scratch + WEIGHTS;
  for (t.first_unit = call->first; t.first_unit < call->end; t.first_unit = t.end_unit) {
    t.end_unit = least(t.first_unit + QUAD * p->conv.tile, call->end);
    for (t.first_column = 0; t.first_column < width; t.first_column = t.end_column) {
      t.end_column = least(t.first_column + p->tile_columns, width);
      t.quad_sums = (t.end_column - t.first_column + 1) / 2 * PAIR;
      t.sums = t.inputs + quads_of(&t) * (t.quad_sums + PAIR);
      for (t.first_block = 0; t.first_block < blocks; t.first_block = t.end_block) {
        t.end_block = least(t.first_block + p->tile_blocks, blocks);
        compute(call, &t);
      }
    }
  }
  for (int32_t unit = call->first; p->settles && unit < call->end; unit++) {
    int8_t *const row = ap_row(call, 1, unit);
    ap_dsp_settle(&p->conv, row, row, width * p->conv.out_channels);
  }
  return 0;
}
