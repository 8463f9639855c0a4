#include "ap_conv_dsp_triples.h"

#define AP_LANES 3
#include "ap_dsp_strips.h"

enum { FIELD_BITS = 21, SCALE_WORDS = 12 };

#define AP_STEP_OF(multiply, at)                                                                           \
  "ldr r0, [r6, #" at "]\n ldr r1, [r6, #" at " + 4]\n ldr r2, [r7, #" at "]\n ldr r3, [r7, #" at " + 4]\n" \
  multiply
#define AP_FOUR(op) op " r4, r5, r0, r2\n" op " r8, r9, r1, r2\n" op " r10, r11, r0, r3\n" op " r12, lr, r1, r3\n"
#define AP_UNROLL "16"
#define AP_STEP_BYTES "24"

/* A long sum over B, rounded, which drops its lowest field. That is then left alone in `low`. */
#define AP_SPLIT(to, low, high) \
  "lsrs " to ", " low ", #21\n adc " to ", " to ", " high ", lsl #11\n sbfx " low ", " low ", #0, #21\n"

/* Takes a known sum from the middle field, which leaves the other in `middle`. The top one is `high` plus the carry. */
#define AP_RESOLVE(middle, high, known)                                        \
  "sub " middle ", " middle ", " known "\n sbfx " middle ", " middle ", #0, #21\n" \
  "sub " high ", " high ", " known ", asr #11\n asrs " high ", " high ", #10\n"

#define AP_THREE(DO, first, second, third, ...) DO(first, __VA_ARGS__) DO(second, __VA_ARGS__) DO(third, __VA_ARGS__)
#define AP_ADD(sum, bias) "add " sum ", " bias "\n"
#define AP_PACK(to, even, odd) "ssat " to ", #8, " even "\n" AP_SATURATE(odd) "bfi " to ", " odd ", #8, #8\n"

/* From two long sums to two channels of the three pixels, in the low halves of y00, y10 and y11. y01 is in r0, y20 in
 * r1, and the constants are `at` bytes above r7. */
#define AP_TWO_CHANNELS(y00, y11, y10, y21, at, ROUND)                                    \
  "ldr r2, [r7, #" at "]\n ldr r3, [r7, #" at " + 4]\n ldr r6, [r7, #" at " + 8]\n"       \
  AP_SPLIT("r0", y00, y11) AP_SPLIT("r1", y10, y21)                                       \
  AP_RESOLVE("r0", y11, y10) "adc " y11 ", " y11 ", #0\n"                                 \
  AP_RESOLVE("r1", y21, y11) "adc " y21 ", " y21 ", r3\n"                                 \
  AP_THREE(AP_ADD, y00, y10, "r1", "r2") AP_ADD("r0", "r3") AP_ADD(y11, "r3")             \
  AP_THREE(AP_SCALE, y00, y10, "r1", "r6")                                                \
  "ldr r2, [r7, #" at " + 12]\n ldr r3, [r7, #" at " + 16]\n ldr r6, [r7, #" at " + 20]\n" \
  AP_THREE(AP_SCALE, "r0", y11, y21, "r2")                                                \
  "ldr r2, " AP_SLOT(AP_ZERO) "\n"                                                        \
  ROUND(y00) ROUND(y10) ROUND("r1") ROUND("r0") ROUND(y11) ROUND(y21)                     \
  AP_THREE(AP_DIVIDE, y00, y10, "r1", "r3", "r2") AP_THREE(AP_DIVIDE, "r0", y11, y21, "r6", "r2") \
  AP_PACK(y00, y00, "r0") AP_PACK(y10, y10, y11) AP_PACK(y11, "r1", y21)

#define AP_TRIPLE 0 /* at its outputs */
#define AP_CHANNEL 4
#define AP_BLOCK 8
#define AP_ZERO 12
#define AP_SKIP 16 /* what the pointers move by, from the first step to the loop's entry */
#define AP_END 20  /* of the weights */
#define AP_ENTRY 24
#define AP_FRAME_BYTES 28

typedef struct {
  int32_t steps, output_zero;
} block_shape;

/* Four channels of every triple. r6 walks the inputs and r7 the block. */
#define AP_TRIPLES(ROUND)                                                                                 \
  "push {r4-r11, lr}\n"                                                                                   \
  "ldm r0, {r4, r8}\n"                                                                                    \
  "add r10, r3, r4, lsl #3\n"                                                                             \
  "rsb r4, r4, #1\n and r4, r4, #" AP_UNROLL " - 1\n"                                                     \
  "movs r5, #8\n sub r9, r5, r4, lsl #3\n"                                                                \
  AP_ENTRY_AT("r11", "3f", "r4", AP_STEP_BYTES)                                                           \
  "ldm r1!, {r6}\n"                                                                                       \
  "mov r7, r3\n"                                                                                          \
  "push {r1-r3, r8-r11}\n"                                                                                \
  "2:\n" /* each triple */                                                                                \
  "ldr lr, " AP_SLOT(AP_SKIP) "\n"                                                                        \
  AP_STEP_OF("add r6, lr\n add r7, lr\n" AP_FOUR("smull"), "0")                                           \
  AP_JUMP(AP_SLOT(AP_ENTRY), "r0")                                                                        \
  ".balign 4\n"                                                                                           \
  "3:\n"                                                                                                  \
  ".irp step, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"                                     \
  AP_STEP_OF(AP_FOUR("smlal"), "8 * \\step")                                                              \
  ".endr\n"                                                                                               \
  "4:\n" AP_ASSERT_BYTES("3b", "4b", AP_UNROLL " * " AP_STEP_BYTES)                                       \
  "adds r6, #8 * " AP_UNROLL "\n adds r7, #8 * " AP_UNROLL "\n"                                           \
  "ldr r0, " AP_SLOT(AP_END) "\n"                                                                         \
  "cmp r7, r0\n"                                                                                          \
  "bne 3b\n"                                                                                              \
  AP_TWO_CHANNELS("r4", "r5", "r8", "r9", "0", ROUND) AP_TWO_CHANNELS("r10", "r11", "r12", "lr", "24", ROUND) \
  "pkhbt r4, r4, r10, lsl #16\n pkhbt r8, r8, r12, lsl #16\n pkhbt r5, r5, r11, lsl #16\n"                \
  "ldr r0, " AP_SLOT(AP_TRIPLE) "\n ldr r9, " AP_SLOT(AP_CHANNEL) "\n ldr r7, " AP_SLOT(AP_BLOCK) "\n"    \
  "ldr r1, [r0]\n ldr r2, [r0, #4]\n ldr r3, [r0, #8]\n ldr r6, [r0, #12]\n"                              \
  "str r4, [r1, r9]\n str r8, [r2, r9]\n str r5, [r3, r9]\n"                                              \
  "adds r0, #16\n"                                                                                        \
  "str r0, " AP_SLOT(AP_TRIPLE) "\n"                                                                      \
  "cmp r6, #0\n"                                                                                          \
  "bne 2b\n"                                                                                              \
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                                                                \
  "pop {r4-r11, pc}\n"

#define AP_ARGUMENTS const block_shape *shape, const abreast *triples, int32_t channel, const void *block
#define AP_NOTHING(sum) ""
AP_ASSEMBLY(ap_dsp_triples, (AP_ARGUMENTS), AP_TRIPLES(AP_NOTHING))
AP_ASSEMBLY(ap_dsp_signed_triples, (AP_ARGUMENTS), AP_TRIPLES(AP_AWAY))

AP_STEP uint32_t spaced(int32_t low, int32_t high) { return (uint32_t)low + ((uint32_t)high << FIELD_BITS); }

/* Returns the next block of the stream. */
AP_HOT AP_APART const int8_t *space_out(ap_halves *to, const int8_t *from, int32_t steps) {
  const int8_t *const end = from + 4 * steps;
  if (steps & 1) to[0] = spaced(from[0], from[1]), to[1] = spaced(from[2], from[3]), to += 2, from += 4;
  for (; from != end; from += 8, to += 4) {
    const int32_t a = from[0], b = from[1], c = from[2], d = from[3];
    const int32_t e = from[4], f = from[5], g = from[6], h = from[7];
    to[0] = spaced(a, b), to[1] = spaced(c, d), to[2] = spaced(e, f), to[3] = spaced(g, h);
  }
  for (const ap_halves *const last = to + SCALE_WORDS; to != last; to += 4, from += 16) {
    const ap_quad *const words = (const ap_quad *)from;
    const uint32_t a = words[0], b = words[1], c = words[2], d = words[3];
    to[0] = a, to[1] = b, to[2] = c, to[3] = d;
  }
  return from;
}

AP_STEP void by_blocks(const ap_call *call, const abreast *triples, void *room, void (*each)(AP_ARGUMENTS)) {
  const ap_conv_dsp_tile_params *p = call->params;
  const block_shape shape = {p->steps, p->conv.output_zero};
  const int32_t last = p->conv.out_channels - 4;
  const int8_t *block = ap_data(call, p->conv.weights);
  for (int32_t channel = 0; channel < last + 4; channel += 4) {
    block = space_out(room, block, shape.steps);
    each(&shape, triples, channel < last ? channel : last, room);
  }
}

AP_HOT static void multiply(const ap_call *call, const abreast *triples, void *room) {
  by_blocks(call, triples, room, ap_dsp_triples);
}

AP_HOT static void multiply_signed(const ap_call *call, const abreast *triples, void *room) {
  by_blocks(call, triples, room, ap_dsp_signed_triples);
}

/* Pixels of the three lanes. The steps are from one's last four channels, or fewer, to the next. */
typedef struct {
  const int8_t *in[AP_LANES];
  int32_t steps[AP_LANES], to_step, channels, count;
} pixel_run;

#define AP_SPACE(at)                                                                 \
  "ldrsb r4, [r1, #" at "]\n ldrsb r5, [r2, #" at "]\n ldrsb r6, [r3, #" at "]\n"    \
  "add r4, r4, r5, lsl #21\n add r5, r5, r6, lsl #21\n"                              \
  "str r4, [r0, #8 * " at "]\n str r5, [r0, #8 * " at " + 4]\n"
#define AP_PASS(count) "adds r1, #" count "\n adds r2, #" count "\n adds r3, #" count "\n adds r0, #8 * " count "\n"

/* Takes four channels at a time until there are at most four left. */
AP_ASSEMBLY(ap_dsp_space_pixels, (ap_halves *to, const pixel_run *run),
  "push {r4-r11, lr}\n"
  "ldm r1, {r1-r3, r8-r12, lr}\n"
  "1:\n" /* each pixel */
  "subs r7, r12, #4\n"
  "ble 3f\n"
  "2:\n" AP_SPACE("0") AP_SPACE("1") AP_SPACE("2") AP_SPACE("3") AP_PASS("4")
  "subs r7, #4\n"
  "bgt 2b\n"
  "3:\n" AP_SPACE("0")
  "cmn r7, #2\n"
  "blt 4f\n" AP_SPACE("1")
  "beq 4f\n" AP_SPACE("2")
  "cbnz r7, 4f\n" AP_SPACE("3")
  "4:\n"
  "add r1, r8\n add r2, r9\n add r3, r10\n add r0, r11\n"
  "subs lr, lr, #1\n"
  "bne 1b\n"
  "pop {r4-r11, pc}\n")

AP_HOT static void widen(const ap_call *call, const lane *lanes, const int32_t *xs, int32_t columns, ap_halves *to) {
  const ap_conv_dsp_tile_params *p = call->params;
  const int32_t channels = p->conv.window.channels, passed = (channels - 1) & ~3;
  columns_at places[AP_LANES];
  pixel_run run;
  run.to_step = 8 * (p->column_steps - passed), run.channels = channels, run.count = columns;
  for (int i = 0; i < AP_LANES; i++) places[i] = find_columns(call, xs[i]);
  for (int32_t y = 0, height = p->conv.window.size_y; y < height; y++, to += 2 * channels) {
    for (int i = 0; i < AP_LANES; i++) {
      run.in[i] = source(places + i, lanes[i].rows[y], run.steps + i);
      run.steps[i] -= passed;
    }
    ap_dsp_space_pixels(to, &run);
  }
}

AP_HOT int ap_conv_dsp_triples(const ap_call *call) { return by_tiles(call, call->scratch, widen, multiply); }

AP_HOT int ap_conv_dsp_signed_triples(const ap_call *call) {
  return by_tiles(call, call->scratch, widen, multiply_signed);
}
