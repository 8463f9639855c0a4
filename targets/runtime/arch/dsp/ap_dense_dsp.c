#include "ap_dense_dsp.h"

#include "ap_dsp_steps.h"

/* Follows the widened inputs, all of which are less. It is one more if the layer is signed. */
#define AP_END_MARK 0x01000000

#define AP_WEIGHTS(to, word, index) "ldr " to ", [r7, #32 * " word " + 4 * " #index "]\n"

/* Four inputs, with as many loads in a row as registers allow. The first operands are in r0 to r3 already.
 * No register is free for AP_JUMP, so with branch protection each word is a place to land. */
#define AP_WORD(word, BETWEEN)                                                              \
  "3" word ":\n" AP_LANDING                                                                 \
  AP_TWO_QUICK("r0", "r1", "r4", "r5") AP_TWO_QUICK("r0", "r2", "r8", "r9")                 \
  AP_TWO_QUICK("r0", "r3", "r10", "r11")                                                    \
  AP_WEIGHTS("r1", word, 3) "ldr r2, [r6, #8 * " word " + 4]\n" AP_WEIGHTS("r3", word, 4)   \
  BETWEEN AP_TWO_QUICK("r0", "r1", "r12", "lr") AP_TWO_QUICK("r2", "r3", "r4", "r5")        \
  AP_WEIGHTS("r0", word, 5) AP_WEIGHTS("r1", word, 6) AP_WEIGHTS("r3", word, 7)             \
  AP_TWO_QUICK("r2", "r0", "r8", "r9") AP_TWO_QUICK("r2", "r1", "r10", "r11")               \
  AP_TWO_QUICK("r2", "r3", "r12", "lr")
#define AP_NEXT_WORD(word)                                                  \
  AP_WORD(word, "") "ldr r0, [r6, #8 * " word " + 8]\n"                     \
  AP_WEIGHTS("r1", word, 8) AP_WEIGHTS("r2", word, 9) AP_WEIGHTS("r3", word, 10)
#define AP_ENTER(word) "cmn r1, #" word "\n it eq\n adreq.w r12, 3" word "f + 1\n"

/* The frame starts with the first three fields of the shape. */
#define AP_ZERO 8
#define AP_LAST_OUT 12
#define AP_OUT 16
#define AP_FIRST_INPUTS 20
#define AP_WIDE 24 /* less what the loop's first turn leaves out */
#define AP_SKIP 28 /* from the end of one block's weights to the next one's, less the same */
#define AP_ENTRY 32
#define AP_FRAME_BYTES 36

#define AP_SCALE_ALIKE(sum) AP_SCALE(sum, "r0")
#define AP_DIVIDE_ALIKE(sum) AP_DIVIDE(sum, "r1", "r2")
#define AP_ONE_SCALE                                                                                 \
  "ldr r0, [sp]\n ldr r1, [sp, #4]\n" AP_LAST_BIAS AP_EACH_SUM(AP_SCALE_ALIKE)                       \
  "beq 5f\n" AP_EACH_SUM(AP_AWAY) "5:\n" AP_EACH_SUM(AP_DIVIDE_ALIKE)
#define AP_OWN_SCALE(sum) "ldm r7!, {r0, r1}\n" AP_SCALE_ALIKE(sum) AP_AWAY(sum) AP_DIVIDE_ALIKE(sum)
#define AP_OWN_SCALES AP_LAST_BIAS "adds r7, #16\n" AP_EACH_SUM(AP_OWN_SCALE) "subs r7, #16\n"
#define AP_LAST_BIAS                                                                                 \
  "ldr r3, [r7, #12]\n ldr r2, " AP_SLOT(AP_ZERO) "\n ldr r6, " AP_SLOT(AP_OUT) "\n"                 \
  AP_PART_QUICK("r12", "lr", "r3")

/* r6 walks the inputs and r7 the stream, of which a block starts 16 bytes above r7. The loop takes six words a turn,
 * which with all else fills a code cache of 1 KiB. A load that updates its base is free just before a comparison. */
#define AP_DENSE(SCALE)                                                                              \
  "push {r4-r11, lr}\n"                                                                              \
  "sub lr, r1, #16\n"                                                                                \
  "ldr r1, [r0, #16]\n"                                                                              \
  "ldm r0, {r4-r7}\n"                                                                                \
  "add r7, r3\n mov r8, r3\n ldr r9, [r2]\n"                                                         \
  "add r10, r2, r1, lsl #3\n lsl r11, r1, #5\n add r11, r11, #32\n"                                  \
  AP_ENTER("0") AP_ENTER("1") AP_ENTER("2") AP_ENTER("3") AP_ENTER("4") AP_ENTER("5")                \
  "push {r4-r12}\n"                                                                                  \
  "mov r7, lr\n"                                                                                     \
  ".balign 4\n"                                                                                      \
  "2:\n" /* each block */                                                                            \
  "ldr r6, " AP_SLOT(AP_WIDE) "\n ldr r5, " AP_SLOT(AP_SKIP) "\n"                                    \
  "ldr r4, [r7, #16]\n ldr r8, [r7, #20]\n ldr r10, [r7, #24]\n ldr r12, [r7, #28]\n"                \
  "ldr r0, " AP_SLOT(AP_FIRST_INPUTS) "\n ldr r1, [r7, #32]\n ldr r2, [r7, #36]\n ldr r3, [r7, #40]\n" \
  "add r7, r5\n"                                                                                     \
  "mov r5, r4\n mov r9, r8\n mov r11, r10\n mov lr, r12\n"                                           \
  "ldr pc, " AP_SLOT(AP_ENTRY) "\n"                                                                  \
  ".balign 4\n"                                                                                      \
  AP_NEXT_WORD("0") AP_NEXT_WORD("1") AP_NEXT_WORD("2") AP_NEXT_WORD("3") AP_NEXT_WORD("4")          \
  AP_WORD("5", "adds r6, #48\n")                                                                     \
  "ldr r0, [r6]\n ldr r2, [r7, #196]\n ldr r3, [r7, #200]\n ldr r1, [r7, #192]!\n"                   \
  "cmp r0, #" AP_TEXT(AP_END_MARK) "\n"                                                              \
  "blt 30b\n"                                                                                        \
  AP_PART_QUICK("r4", "r5", "r1") AP_PART_QUICK("r8", "r9", "r2") AP_PART_QUICK("r10", "r11", "r3")  \
  SCALE AP_EACH_SUM(AP_SATURATE)                                                                     \
  "strb r4, [r6]\n strb r5, [r6, #1]\n strb r8, [r6, #2]\n strb r9, [r6, #3]\n"                      \
  "strb r10, [r6, #4]\n strb r11, [r6, #5]\n strb r12, [r6, #6]\n strb lr, [r6, #7]\n"               \
  "adds r6, #8\n"                                                                                    \
  "ldr r0, " AP_SLOT(AP_LAST_OUT) "\n str r6, " AP_SLOT(AP_OUT) "\n"                                 \
  "subs r6, r6, r0\n"                                                                                \
  "bls 2b\n"                                                                                         \
  "str r0, " AP_SLOT(AP_OUT) "\n" /* an overlapping block may be left */                             \
  "cmp r6, #8\n"                                                                                     \
  "bne 2b\n"                                                                                         \
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                                                           \
  "pop {r4-r11, pc}\n"

#define AP_ARGUMENTS const ap_dense_shape *shape, const void *stream, const ap_halves *wide, int8_t *out
typedef void blocks(AP_ARGUMENTS);
AP_ASSEMBLY(ap_dsp_dense, (AP_ARGUMENTS), AP_DENSE(AP_ONE_SCALE))
AP_ASSEMBLY(ap_dsp_dense_by_channel, (AP_ARGUMENTS), AP_DENSE(AP_OWN_SCALES))

AP_STEP void widen(ap_halves *to, uint32_t four) { to[0] = ap_dsp_even(four), to[1] = ap_dsp_odd(four); }

AP_STEP ap_halves *widen_pixel(ap_halves *to, const ap_quad *in, int32_t channels) {
  for (const ap_quad *const end = in + (channels >> 4 << 2); in != end; in += 4, to += 8) {
    const uint32_t a = in[0], b = in[1], c = in[2], d = in[3];
    widen(to, a), widen(to + 2, b), widen(to + 4, c), widen(to + 6, d);
  }
  for (int32_t left = channels & 15; left > 0; left -= 4, in++, to += 2) {
    widen(to, *(const ap_quad *)((const int8_t *)in + (left < 4 ? left - 4 : 0)));
  }
  return to;
}

AP_WALK int dense(const ap_call *call, blocks *each_block) {
  ap_halves own[AP_DENSE_STACK_BYTES / 4];
  const ap_dense_dsp_params *p = call->params;
  const ap_window *w = &p->conv.window;
  ap_halves *const wide = p->conv.on_stack ? own : call->scratch;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    ap_halves *to = wide;
    for (int32_t tap = 0; tap < w->size_y; tap++) {
      const void *const row = ap_window_row(call, w, unit, tap);
      to = widen_pixel(to, row ? row : ap_data(call, p->conv.padding), w->channels);
    }
    *to = AP_END_MARK + (uint32_t)p->is_signed;
    int8_t *const out = ap_row(call, 1, unit);
    each_block(&p->shape, ap_data(call, p->conv.weights), wide, out);
    if (p->settles) ap_dsp_settle(&p->conv, out, out, p->conv.out_channels);
  }
  return 0;
}

AP_HOT int ap_dense_dsp(const ap_call *call) { return dense(call, ap_dsp_dense); }

AP_HOT int ap_dense_dsp_by_channel(const ap_call *call) { return dense(call, ap_dsp_dense_by_channel); }
