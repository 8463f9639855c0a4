#include "ap_conv_dsp_tile.h"

#define AP_LANES 2
#include "ap_dsp_strips.h"

typedef struct {
  int32_t steps, is_signed, output_zero;
} block_shape;

#define AP_UNROLL "12"
#define AP_STEP_BYTES "48"

#define AP_PAIR 0 /* at its outputs */
#define AP_CHANNEL 4
#define AP_BLOCK 8
#define AP_ZERO 12
#define AP_SKIP 16  /* what the pointers move by, from the first step to the loop's entry */
#define AP_END 20   /* of the weights; one less if the layer is signed */
#define AP_ENTRY 24
#define AP_FRAME_BYTES 28

/* Four channels of every pair. r6 walks the inputs and r7 the block. Loads that update no base can overlap. */
AP_ASSEMBLY(ap_dsp_tile_block, (const block_shape *shape, const abreast *pairs, int32_t channel, const void *block),
  "push {r4-r11, lr}\n"
  "ldm r0, {r4, r5, r8}\n"
  "add r10, r3, r4, lsl #3\n sub r10, r10, r5\n"
  "subs r4, #1\n"
  "1:\n subs r4, #" AP_UNROLL "\n bgt 1b\n"
  "lsl r9, r4, #3\n add r9, r9, #8\n"
  "negs r4, r4\n"
  AP_ENTRY_AT("r11", "3f", "r4", AP_STEP_BYTES)
  "ldm r1!, {r6}\n"
  "mov r7, r3\n"
  "push {r1-r3, r8-r11}\n"
  "2:\n" /* each pair */
  AP_STEP_LOADS("0")
  "ldr r4, [r7]\n ldr r8, [r7, #4]\n ldr lr, " AP_SLOT(AP_SKIP) "\n"
  "add r6, lr\n add r7, lr\n"
  AP_STEP_PRODUCTS("r4", "r4", "r8", "r8", "r4", "r4", "r8", "r8")
  AP_JUMP(AP_SLOT(AP_ENTRY), "r0")
  ".balign 4\n"
  "3:\n"
  ".irp step, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"
  AP_STEP_LOADS("8 * \\step") AP_STEP_PRODUCTS("r4", "r5", "r8", "r9", "r10", "r11", "r12", "lr")
  ".endr\n"
  "4:\n" AP_ASSERT_BYTES("3b", "4b", AP_UNROLL " * " AP_STEP_BYTES)
  "adds r6, #8 * " AP_UNROLL "\n adds r7, #8 * " AP_UNROLL "\n"
  "ldr r0, " AP_SLOT(AP_END) "\n"
  "cmp r7, r0\n"
  "blo 3b\n"
  AP_PAIR_OUTPUTS(AP_SLOT(AP_ZERO))
  "ldr r0, " AP_SLOT(AP_PAIR) "\n ldr r3, " AP_SLOT(AP_CHANNEL) "\n ldr r7, " AP_SLOT(AP_BLOCK) "\n"
  "ldr r1, [r0]\n ldr r2, [r0, #4]\n ldr r6, [r0, #8]\n"
  "add r1, r3\n add r2, r3\n adds r0, #12\n"
  "str r0, " AP_SLOT(AP_PAIR) "\n"
  AP_STORE_PAIR
  "cmp r6, #0\n"
  "bne 2b\n"
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"
  "pop {r4-r11, pc}\n"
  AP_PAIR_AWAY)

/* Copies a multiple of eight bytes, and at least 48. The last 48 overlap those before them. */
#define AP_COPY_48 ".rept 2\n ldm r1!, {r3-r6, r12, lr}\n stm r0!, {r3-r6, r12, lr}\n .endr\n"
AP_ASSEMBLY(ap_dsp_tile_copy, (void *to, const void *from, int32_t bytes),
  "push {r4-r6, lr}\n"
  "1:\n" AP_COPY_48
  "subs r2, #48\n"
  "cmp r2, #48\n"
  "bge 1b\n"
  "cbz r2, 2f\n"
  "subs r2, #48\n add r0, r2\n add r1, r2\n"
  AP_COPY_48
  "2:\n"
  "pop {r4-r6, pc}\n")

AP_HOT static void multiply(const ap_call *call, const abreast *pairs, void *room) {
  const ap_conv_dsp_tile_params *p = call->params;
  const block_shape shape = {p->steps, p->is_signed, p->conv.output_zero};
  const int32_t block_bytes = 8 * p->steps + 48, last = p->conv.out_channels - 4;
  const uint8_t *block = ap_data(call, p->conv.weights);
  for (int32_t channel = 0; channel < last + 4; channel += 4, block += block_bytes) {
    if (p->copy_bytes) ap_dsp_tile_copy(room, block, block_bytes);
    ap_dsp_tile_block(&shape, pairs, channel < last ? channel : last, p->copy_bytes ? room : block);
  }
}

/* Pixels whose last words lie `last_word` bytes into them. The steps are from the end of one to the next. */
typedef struct {
  int32_t last_word, to_step, first_step, second_step, count;
} pixel_run;

AP_ASSEMBLY(ap_dsp_tile_widen, (ap_halves *to, const int8_t *first, const int8_t *second, const pixel_run *run),
  "push {r4-r11, lr}\n"
  "ldm r3, {r8-r12}\n"
  "1:\n" /* each pixel */
  "subs r3, r8, #4\n"
  "ble 3f\n"
  "2:\n"
  "ldr r4, [r1]\n ldr r5, [r2]\n ldr lr, [r1, #4]\n"
  AP_WIDEN_WORDS
  "ldr r5, [r2, #4]\n"
  "sxtb16 r6, lr, ror #8\n sxtb16 r7, r5, ror #8\n sxtb16 r4, lr\n sxtb16 r5, r5\n"
  "stm r0!, {r4-r7}\n"
  "adds r1, #8\n adds r2, #8\n"
  "subs r3, #8\n"
  "bgt 2b\n"
  "3:\n"
  "adds r3, #4\n"
  "ble 4f\n"
  "ldr r4, [r1]\n ldr r5, [r2]\n" AP_WIDEN_WORDS
  "4:\n"
  "add r1, r3\n add r2, r3\n"
  "subs r12, r12, #1\n"
  "ldr r4, [r1]\n ldr r5, [r2]\n" AP_WIDEN_WORDS
  "add r0, r9\n add r1, r10\n add r2, r11\n"
  "bne 1b\n"
  "pop {r4-r11, pc}\n")

AP_HOT static void widen_words(const ap_call *call, const lane *lanes, const int32_t *xs, int32_t columns,
                               ap_halves *to) {
  const ap_conv_dsp_tile_params *p = call->params;
  const columns_at firsts = find_columns(call, xs[0]), seconds = find_columns(call, xs[1]);
  const int32_t last_word = p->conv.window.channels - 4, tap_halves = (last_word + 7) & ~3;
  pixel_run run = {last_word, 8 * p->column_steps - 4 * tap_halves, 0, 0, columns};
  for (int32_t y = 0, height = p->conv.window.size_y; y < height; y++, to += tap_halves) {
    const int8_t *const first = source(&firsts, lanes[0].rows[y], &run.first_step);
    const int8_t *const second = source(&seconds, lanes[1].rows[y], &run.second_step);
    run.first_step -= last_word, run.second_step -= last_word;
    ap_dsp_tile_widen(to, first, second, &run);
  }
}

typedef int16_t half __attribute__((may_alias));

/* One kernel row of each column. Its first input is the first of a step, or else the second. */
AP_STEP void widen_channels(half *to, int32_t to_step, const int8_t *first, int32_t first_step, const int8_t *second,
                            int32_t second_step, const half *end, int channels, int is_second) {
  do {
    const half a0 = first[0], b0 = second[0];
    const half a1 = channels > 1 ? first[1] : 0, b1 = channels > 1 ? second[1] : 0;
    const half a2 = channels > 2 ? first[2] : 0, b2 = channels > 2 ? second[2] : 0;
    to[is_second] = a0, to[is_second + 2] = b0;
    if (channels > 1) to[1 + 3 * is_second] = a1, to[3 + 3 * is_second] = b1;
    if (channels > 2) to[4 + is_second] = a2, to[6 + is_second] = b2;
    first += first_step, second += second_step;
  } while ((to += to_step) < end);
}

AP_HOT static void widen_bytes(const ap_call *call, const lane *lanes, const int32_t *xs, int32_t columns,
                               ap_halves *to) {
  const ap_conv_dsp_tile_params *p = call->params;
  const columns_at firsts = find_columns(call, xs[0]), seconds = find_columns(call, xs[1]);
  const int32_t channels = p->conv.window.channels, to_step = 4 * p->column_steps;
  const half *const end = (half *)to + columns * to_step;
  for (int32_t y = 0, height = p->conv.window.size_y, input = 0; y < height; y++, input += channels) {
    int32_t first_step, second_step;
    const int8_t *const first = source(&firsts, lanes[0].rows[y], &first_step);
    const int8_t *const second = source(&seconds, lanes[1].rows[y], &second_step);
    half *const at = (half *)(to + (input & ~1));
#define AP_WIDEN_CHANNELS(at, ...) widen_channels(at, to_step, first, first_step, second, second_step, end, __VA_ARGS__)
    if (channels == 1) {
      AP_WIDEN_CHANNELS(at + (input & 1), 1, 0);
    } else if (channels == 2) {
      AP_WIDEN_CHANNELS(at, 2, 0);
    } else if (input & 1) {
      AP_WIDEN_CHANNELS(at, 3, 1);
    } else {
      AP_WIDEN_CHANNELS(at, 3, 0);
    }
  }
}

AP_HOT int ap_conv_dsp_tile(const ap_call *call) { return by_tiles(call, call->scratch, widen_words, multiply); }

AP_HOT int ap_conv_dsp_narrow_tile(const ap_call *call) {
  ap_halves own[AP_NARROW_STACK_BYTES / 4];
  const ap_conv_params *p = call->params;
  return by_tiles(call, p->on_stack ? own : call->scratch, widen_bytes, multiply);
}
