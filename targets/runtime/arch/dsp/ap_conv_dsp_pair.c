#include "ap_conv_dsp_pair.h"

#include "ap_dsp_steps.h"

#define AP_STEP_QUICK(at, ...) AP_STEP_LOADS(at) AP_STEP_PRODUCTS(__VA_ARGS__)
#define AP_LOAD_TWO(at) "ldr r2, [r7, #" at "]\n sxtb16 r3, r2, ror #8\n sxtb16 r2, r2\n"
#define AP_STEP_ANY(at, a0, a1, a2, a3, b0, b1, b2, b3)                                        \
  "ldr r0, [r6, #" at "]\n ldr r1, [r6, #" at " + 4]\n"                                        \
  AP_LOAD_TWO(at " + 8") AP_BOTH("r3", "r5", "r11", a1, b1) AP_BOTH("r2", "r4", "r10", a0, b0) \
  AP_LOAD_TWO(at " + 12") AP_BOTH("r3", "r9", "lr", a3, b3) AP_BOTH("r2", "r8", "r12", a2, b2)

/* The shifts start 16 bytes above r7, which is left at the next block. */
#define AP_SCALE_EIGHT                                                                                  \
  "ldr r0, [r7, #16]\n ldr r1, [r7, #20]\n ldr r2, [r7, #24]\n ldr r3, [r7, #28]\n ldr r6, [r7, #32]\n" \
  "adds r7, #36\n"                                                                                      \
  AP_SCALE_BOTH("r4", "r10", "r1") AP_SCALE_BOTH("r5", "r11", "r2")                                     \
  AP_SCALE_BOTH("r8", "r12", "r3") AP_SCALE_BOTH("r9", "lr", "r6")                                      \
  "ldm sp, {r1-r3, r6}\n"
#define AP_EACH_OF_EIGHT(DO) \
  DO("r4", "r10") AP_NEXT_SHIFT DO("r5", "r11") AP_NEXT_SHIFT DO("r8", "r12") AP_NEXT_SHIFT DO("r9", "lr")
#define AP_RAISE_BOTH(first, second) AP_RAISE(first) AP_RAISE(second)
#define AP_STORE_BOTH(first, second) AP_STORE(first, "r3") AP_STORE(second, "r6")
#define AP_STORE_ANY_BOTH(first, second) AP_STORE_ANY(first, "r3") AP_STORE_ANY(second, "r6")
#define AP_FINISH_BOTH_QUICK \
  AP_SCALE_EIGHT             \
  "cbz r1, 9f\n"             \
  AP_EACH_SUM(AP_AWAY)       \
  "9:\n"                     \
  AP_EACH_OF_EIGHT(AP_STORE_BOTH)
#define AP_FINISH_BOTH_ANY            \
  "ldr r0, [r7, #16]\n adds r7, #4\n" \
  AP_EACH_OF_EIGHT(AP_RAISE_BOTH)     \
  AP_SCALE_EIGHT                      \
  AP_EACH_OF_EIGHT(AP_STORE_ANY_BOTH)

/* The frame, after is_signed and output_zero. Neighbours are loaded together. */
#define AP_OUT 8
#define AP_SECOND_OUT 12
#define AP_LAST_OUT 16 /* of the first pixel's last block; then the inputs */
#define AP_INPUTS_END 24
#define AP_ENTRY 28 /* into the unrolled loop */
#define AP_SKIP 32  /* what the pointers move by, from the first step to there */
#define AP_FRAME_BYTES 36

/* The loop is unrolled eight times, and entered part of the way through; STEP_BYTES is the code for one step. */
#define AP_PAIR(STEP, STEP_BYTES, PART, FINISH)                         \
  "push {r4-r11, lr}\n"                                                 \
  "ldm r0, {r4, r5, r8, r10}\n"                                         \
  "ldrd r6, r7, [r3]\n"                                                 \
  "add r8, r6\n"                                                        \
  "mov r9, r2\n"                                                        \
  "movs r3, #1\n sub r3, r3, r10, lsl #1\n and r3, r3, #7\n"            \
  AP_ENTRY_AT("r11", "2f", "r3", STEP_BYTES)                            \
  "movs r0, #8\n sub r12, r0, r3, lsl #3\n"                             \
  "add r10, r2, r10, lsl #4\n"                                          \
  "push {r4-r12}\n"                                                     \
  "mov r6, r2\n mov r7, r1\n"                                           \
  "1:\n" /* each block */                                               \
  "ldr r4, [r7]\n ldr r8, [r7, #4]\n"                                   \
  STEP("0", "r4", "r4", "r8", "r8", "r4", "r4", "r8", "r8")             \
  "ldr r0, " AP_SLOT(AP_SKIP) "\n ldr r1, " AP_SLOT(AP_ENTRY) "\n"      \
  "add r6, r0\n add r7, r0\n"                                           \
  "mov pc, r1\n"                                                        \
  ".balign 4\n"                                                         \
  "2:\n"                                                                \
  ".irp step, 0, 1, 2, 3, 4, 5, 6, 7\n"                                 \
  STEP("8 * \\step", "r4", "r5", "r8", "r9", "r10", "r11", "r12", "lr") \
  ".endr\n"                                                             \
  "3:\n" AP_ASSERT_BYTES("2b", "3b", "8 * " STEP_BYTES)                 \
  "adds r6, #64\n adds r7, #64\n"                                       \
  "ldr r0, " AP_SLOT(AP_INPUTS_END) "\n"                                \
  "cmp r6, r0\n"                                                        \
  "bne 2b\n"                                                            \
  "ldr r0, [r7, #8]\n ldr r1, [r7, #12]\n"                              \
  AP_PAIR_PARTS(PART)                                                   \
  FINISH                                                                \
  "str r3, " AP_SLOT(AP_OUT) "\n str r6, " AP_SLOT(AP_SECOND_OUT) "\n"  \
  "ldrd r0, r6, " AP_SLOT(AP_LAST_OUT) "\n"                             \
  "subs r3, r3, r0\n"                                                   \
  "bls 1b\n"                                                            \
  "cmp r3, #4\n"                                                        \
  "bne 4f\n"                                                            \
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                              \
  "pop {r4-r11, pc}\n"                                                  \
  "4:\n" /* step back for an overlapping block */                       \
  "ldr r1, " AP_SLOT(AP_SECOND_OUT) "\n"                                \
  "subs r1, r1, r3\n"                                                   \
  "strd r0, r1, " AP_SLOT(AP_OUT) "\n"                                  \
  "b 1b\n"

#define AP_ARGUMENTS \
  const ap_dsp_shape *shape, const void *stream, const void *wide, int8_t *const *out

AP_ASSEMBLY(ap_dsp_pair_quick, (AP_ARGUMENTS),
  AP_PAIR(AP_STEP_QUICK, "48", AP_PART_QUICK, AP_FINISH_BOTH_QUICK))

AP_ASSEMBLY(ap_dsp_pair_any, (AP_ARGUMENTS), AP_PAIR(AP_STEP_ANY, "56", AP_PART_ANY, AP_FINISH_BOTH_ANY))

#define AP_WIDEN_NEXT "ldr r4, [r1], #4\n ldr r5, [r2], #4\n" AP_WIDEN_WORDS

/* Widens two runs whose last words lie `last_word` bytes into them. */
AP_ASSEMBLY(ap_dsp_widen, (void *wide, const int8_t *first, const int8_t *second, int32_t last_word),
  "push {r4-r7, lr}\n"
  "subs r3, #8\n"
  "ble 2f\n"
  "1:\n" AP_WIDEN_NEXT AP_WIDEN_NEXT
  "subs r3, #8\n"
  "bgt 1b\n"
  "2:\n"
  "adds r3, #8\n"
  "beq 4f\n"
  "3:\n" AP_WIDEN_NEXT
  "subs r3, #4\n"
  "bgt 3b\n"
  "4:\n"
  "ldr r4, [r1, r3]\n ldr r5, [r2, r3]\n" AP_WIDEN_WORDS
  "pop {r4-r7, pc}\n")

AP_HOT static void settled_pair(const ap_dsp_params *p, const void *stream, const void *wide, int8_t *const *out) {
  int8_t blocks[2][4];
  int8_t *to[2] = {out[0], out[1]};
  if (p->conv.out_channels < 4) to[0] = blocks[0], to[1] = blocks[1];
  (p->is_quick ? ap_dsp_pair_quick : ap_dsp_pair_any)(&p->shape, stream, wide, to);
  ap_dsp_settle(&p->conv, to[0], out[0], p->conv.out_channels);
  ap_dsp_settle(&p->conv, to[1], out[1], p->conv.out_channels);
}

static inline void pair(const ap_dsp_params *p, const void *stream, void *wide, const int8_t *first,
                        const int8_t *second, int8_t *const *out) {
  ap_dsp_widen(wide, first, second, p->shape.last_word);
  if (p->settles) {
    settled_pair(p, stream, wide, out);
  } else {
    (p->is_quick ? ap_dsp_pair_quick : ap_dsp_pair_any)(&p->shape, stream, wide, out);
  }
}

#define AP_COPY(at, size) __builtin_memcpy(to + (at), from + (at), size)

/* Of at least four bytes. */
static inline void copy(int8_t *to, const int8_t *from, int32_t count) {
  int32_t at = 0;
  for (; at + 16 <= count; at += 16) AP_COPY(at, 16);
  if (at == count) return;
  for (; at + 4 < count; at += 4) AP_COPY(at, 4);
  AP_COPY(count - 4, 4);
}

AP_HOT static void multiply_pixels(const ap_call *call, const int8_t *const *in, int8_t *const *out,
                                   int32_t pixels, void *scratch) {
  const ap_dsp_params *p = call->params;
  const void *stream = ap_data(call, p->conv.weights);
  for (; pixels > 1; pixels -= 2, in += 2, out += 2) pair(p, stream, scratch, in[0], in[1], out);
  if (pixels) {
    copy(scratch, *in, p->conv.window.channels);
    ap_dsp_single(call, scratch, *out);
  }
}

AP_HOT int ap_conv_dsp_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply_pixels); }

#define AP_EACH_ROW(action)                                         \
  do {                                                              \
    const int8_t *const from = ap_conv_run(*rows++, offset, zeros); \
    action;                                                         \
    to += step;                                                     \
  } while (--height)

/* The short runs of first layers have loops of their own. */
static inline void gather_one(const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count) {
  const int8_t *const *rows = runs->rows, *const zeros = runs->padding;
  const int32_t step = runs->run_step;
  int32_t height = runs->height;
  if (count > 12) {
    AP_EACH_ROW(copy(to, from, count));
  } else if (count > 8) {
    AP_EACH_ROW(AP_COPY(0, 8); AP_COPY(count - 4, 4));
  } else if (count > 3) {
    AP_EACH_ROW(AP_COPY(0, 4); AP_COPY(count - 4, 4));
  } else if (count > 1) {
    AP_EACH_ROW(AP_COPY(0, 2); AP_COPY(count - 1, 1));
  } else {
    AP_EACH_ROW(*to = *from);
  }
}

static inline void gather(const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count, int32_t pixels) {
  do gather_one(runs, to, offset, count), to += runs->slot_step, offset += runs->in_step;
  while (--pixels);
}

static inline void multiply_patches(const ap_call *call, const int8_t *const *in, int8_t *const *out,
                                    int32_t pixels, void *scratch) {
  const ap_dsp_params *p = call->params;
  if (pixels > 1) {
    pair(p, ap_data(call, p->conv.weights), scratch, in[0], in[1], out);
  } else {
    ap_dsp_single(call, *in, *out);
  }
}

AP_HOT int ap_conv_dsp_patches(const ap_call *call) {
  const ap_dsp_params *p = call->params;
  return ap_conv_by_patches(call, p->conv.tile > 1 ? 3 : 0, 4 * p->shape.steps, gather, multiply_patches);
}
