#include "ap_conv_dsp_single.h"

/* The four inputs in r0 against the sums in r4-r7. */
#define AP_WIDEN "sxtb16 r1, r0, ror #8\n sxtb16 r0, r0\n"
#define AP_WORD_QUICK                                                       \
  "ldm lr!, {r8-r11}\n" AP_WIDEN                                            \
  AP_TWO_QUICK("r0", "r8", "r4", "r5") AP_TWO_QUICK("r0", "r9", "r6", "r7") \
  AP_TWO_QUICK("r1", "r10", "r4", "r5") AP_TWO_QUICK("r1", "r11", "r6", "r7")
#define AP_TWO_ANY(x, w, even, odd)      \
  "sxtb16 r10, " w ", ror #8\n"          \
  "sxtb16 " w ", " w "\n"                \
  "smlad " odd ", " x ", r10, " odd "\n" \
  "smlad " even ", " x ", " w ", " even "\n"
#define AP_FOUR_ANY(x) "ldrd r8, r9, [lr], #8\n" AP_TWO_ANY(x, "r8", "r4", "r5") AP_TWO_ANY(x, "r9", "r6", "r7")
#define AP_WORD_ANY AP_WIDEN AP_FOUR_ANY("r0") AP_FOUR_ANY("r1")

/* The frame, after is_signed and output_zero. Neighbours are loaded together. */
#define AP_OUT 8 /* then the last block's, and the taps */
#define AP_TAPS_END 20
#define AP_OFFSETS 24 /* of a run from its tap, and of its last word */
#define AP_ENTRY 32 /* into the unrolled loop */
#define AP_FRAME_BYTES 36

/* The loop over a run is unrolled, and entered part of the way through; STEP_BYTES is the code for one word.
 * r2 walks the taps, r12 a run up to its last word at r3, and lr the stream. */
#define AP_SINGLE(WORD, UNROLL, STEP_BYTES, PART, FINISH)                \
  "push {r4-r11, lr}\n"                                                  \
  "mov lr, r1\n"                                                         \
  "ldr r10, " AP_SLOT(AP_SAVED_BYTES) "\n" /* `offset` */                \
  "ldm r0, {r4, r5, r7-r9, r11}\n"                                       \
  "sub r0, r8, #1\n"                                                     \
  "and r0, r0, #" UNROLL " - 1\n"                                        \
  "movs r1, #" STEP_BYTES "\n"                                           \
  "adr.w r12, 4f + 1\n"                                                  \
  "mls r12, r0, r1, r12\n"                                               \
  "mov r6, r3\n"                                                         \
  "add r7, r3\n"                                                         \
  "mov r8, r2\n"                                                         \
  "add r9, r2, r9, lsl #2\n"                                             \
  "add r11, r10\n"                                                       \
  "push {r4-r12}\n"                                                      \
  "1:\n" /* each block */                                                \
  "ldrd r4, r6, [lr], #8\n"                                              \
  "mov r5, r4\n"                                                         \
  "mov r7, r6\n"                                                         \
  "2:\n" /* each run */                                                  \
  "ldr r12, [r2], #4\n"                                                  \
  "ldrd r0, r3, " AP_SLOT(AP_OFFSETS) "\n"                               \
  "add r3, r12\n"                                                        \
  "add r12, r0\n"                                                        \
  AP_JUMP(AP_SLOT(AP_ENTRY), "r0")                                       \
  ".balign 4\n"                                                          \
  "3:\n"                                                                 \
  ".rept " UNROLL "\n ldr r0, [r12], #4\n" WORD ".endr\n"                \
  "4:\n" AP_ASSERT_BYTES("3b", "4b", UNROLL " * " STEP_BYTES)            \
  "cmp r12, r3\n"                                                        \
  "blo 3b\n"                                                             \
  "ldr r0, [r3]\n" WORD                                                  \
  "ldr r0, " AP_SLOT(AP_TAPS_END) "\n"                                   \
  "cmp r2, r0\n"                                                         \
  "bne 2b\n"                                                             \
  "ldrd r0, r1, [lr], #8\n"                                              \
  PART("r4", "r5", "r0") PART("r6", "r7", "r1")                          \
  FINISH                                                                 \
  "mov r2, r9\n"                                                         \
  "str r3, " AP_SLOT(AP_OUT) "\n"                                        \
  "subs r3, r3, r8\n"                                                    \
  "bls 1b\n"                                                             \
  "str r8, " AP_SLOT(AP_OUT) "\n" /* an overlapping block may be left */ \
  "cmp r3, #4\n"                                                         \
  "bne 1b\n"                                                             \
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                               \
  "pop {r4-r11, pc}\n"

#define AP_ARGUMENTS \
  const ap_dsp_shape *shape, const void *stream, const int8_t *const *taps, int8_t *out, int32_t offset

AP_ASSEMBLY(ap_dsp_single_quick, (AP_ARGUMENTS),
  AP_SINGLE(AP_WORD_QUICK, "8", "64", AP_PART_QUICK, AP_FINISH_QUICK))

AP_ASSEMBLY(ap_dsp_single_any, (AP_ARGUMENTS), AP_SINGLE(AP_WORD_ANY, "4", "84", AP_PART_ANY, AP_FINISH_ANY))

static inline void single(const ap_dsp_params *p, const void *stream, const int8_t *const *taps, int32_t offset,
                          int8_t *out) {
  int8_t block[4];
  int8_t *to = p->span < 4 ? block : out;
  (p->is_quick ? ap_dsp_single_quick : ap_dsp_single_any)(&p->shape, stream, taps, to, offset);
  if (p->settles) ap_dsp_settle(&p->conv, to, out, p->span);
}

AP_HOT void ap_dsp_single(const ap_call *call, const int8_t *in, int8_t *out) {
  const ap_dsp_params *p = call->params;
  single(p, ap_data(call, p->conv.weights), &in, 0, out);
}

AP_HOT static void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_dsp_params *p = call->params;
  const uint8_t *const first = ap_data(call, p->conv.weights), *const end = first + p->conv.groups * p->span_bytes;
  const int32_t skipped = (p->conv.window.stride_x - 1) * p->conv.window.channels;
  for (int32_t offset = 0; pixels > 0; pixels--, offset += skipped) {
    const uint8_t *stream = first;
    do single(p, stream, taps, offset, out), offset += p->conv.run_depth, out += p->span;
    while ((stream += p->span_bytes) != end);
  }
}

AP_HOT int ap_conv_dsp_taps(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
