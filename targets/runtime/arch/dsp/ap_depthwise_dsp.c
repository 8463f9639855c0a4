#include "ap_depthwise_dsp.h"

#define AP_TWO_TAPS                                \
  "ldrd r0, r1, [r2], #8\n"                        \
  "ldr r0, [r0, r12]\n"                            \
  "ldr r1, [r1, r12]\n"                            \
  "ldm lr!, {r8-r11}\n"                            \
  "pkhbt r3, r0, r1, lsl #16\n"                    \
  "pkhtb r1, r1, r0, asr #16\n"                    \
  "sxtb16 r0, r3\n smlad r4, r0, r8, r4\n"         \
  "sxtb16 r3, r3, ror #8\n smlad r5, r3, r9, r5\n" \
  "sxtb16 r0, r1\n smlad r6, r0, r10, r6\n"        \
  "sxtb16 r1, r1, ror #8\n smlad r7, r1, r11, r7\n"
#define AP_TWO_TAPS_BYTES "56"
#define AP_LAST_TAP                                 \
  "ldr r0, [r2]\n"                                  \
  "ldrd r8, r9, [lr], #8\n"                         \
  "ldr r0, [r0, r12]\n"                             \
  "sxtb16 r1, r0, ror #8\n sxtb16 r0, r0\n"         \
  "smlabb r4, r0, r8, r4\n smlabb r5, r1, r9, r5\n" \
  "smlatt r6, r0, r8, r6\n smlatt r7, r1, r9, r7\n"

/* The frame, after is_signed and output_zero. Neighbours are loaded together. */
#define AP_OUT 8
#define AP_LAST_OUT 12 /* of the last block; then the taps */
#define AP_FINAL_TAP 20
#define AP_ENTRY 24 /* into the unrolled loop */
#define AP_STREAM 28
#define AP_CHANNELS 32 /* and the bytes that a stride skips */
#define AP_FRAME_BYTES 40

/* The loop over pairs of taps is unrolled four times, and entered part of the way through.
 * r2 walks the taps, r12 is the offset from each of them, and lr walks the stream. */
#define AP_DEPTHWISE(FINISH)                                           \
  "push {r4-r11, lr}\n"                                                \
  "mov lr, r1\n"                                                       \
  "ldm r0, {r4, r5, r7-r9, r11}\n"                                     \
  "add r10, r7, #4\n"                                                  \
  "push {r1, r10, r11}\n"                                              \
  "rsb r0, r8, #0\n"                                                   \
  "and r0, r0, #3\n"                                                   \
  "cmp r8, #0\n"                                                       \
  "it eq\n"                                                            \
  "moveq r0, #4\n"                                                     \
  "movs r1, #" AP_TWO_TAPS_BYTES "\n"                                  \
  "adr.w r10, 2f + 1\n"                                                \
  "mla r10, r0, r1, r10\n"                                             \
  "mov r6, r3\n"                                                       \
  "add r7, r3\n"                                                       \
  "mov r8, r2\n"                                                       \
  "sub r9, r9, #1\n"                                                   \
  "add r9, r2, r9, lsl #2\n"                                           \
  "push {r4-r10}\n"                                                    \
  "mov r12, #0\n"                                                      \
  "1:\n" /* each block */                                              \
  "ldm lr!, {r4-r7}\n"                                                 \
  AP_JUMP(AP_SLOT(AP_ENTRY), "r0")                                     \
  ".balign 4\n"                                                        \
  "2:\n"                                                               \
  ".rept 4\n" AP_TWO_TAPS ".endr\n"                                    \
  "5:\n" AP_ASSERT_BYTES("2b", "5b", "4 * " AP_TWO_TAPS_BYTES)         \
  "ldr r0, " AP_SLOT(AP_FINAL_TAP) "\n"                                \
  "cmp r2, r0\n"                                                       \
  "blo 2b\n"                                                           \
  "bhi 3f\n"                                                           \
  AP_LAST_TAP                                                          \
  "3:\n"                                                               \
  FINISH                                                               \
  "mov r2, r9\n"                                                       \
  "add r12, r12, #4\n"                                                 \
  "str r3, " AP_SLOT(AP_OUT) "\n"                                      \
  "subs r3, r3, r8\n"                                                  \
  "bls 1b\n"                                                           \
  "cmp r3, #4\n"                                                       \
  "bne 4f\n"                                                           \
  "ldr lr, " AP_SLOT(AP_STREAM) "\n" /* on to the next pixel */        \
  "ldrd r0, r1, " AP_SLOT(AP_CHANNELS) "\n"                            \
  "add r8, r0\n"                                                       \
  "str r8, " AP_SLOT(AP_LAST_OUT) "\n"                                 \
  "add r12, r1\n"                                                      \
  "ldr r0, " AP_SLOT(AP_FRAME_BYTES + AP_SAVED_BYTES) "\n" /* `end` */ \
  "cmp r8, r0\n"                                                       \
  "blo 1b\n"                                                           \
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                             \
  "pop {r4-r11, pc}\n"                                                 \
  "4:\n" /* step back for an overlapping block */                      \
  "sub r12, r12, r3\n"                                                 \
  "str r8, " AP_SLOT(AP_OUT) "\n"                                      \
  "b 1b\n"

#define AP_ARGUMENTS \
  const ap_dsp_shape *shape, const void *stream, const int8_t *const *taps, int8_t *out, int8_t *end

AP_ASSEMBLY(ap_dsp_depthwise_quick, (AP_ARGUMENTS), AP_DEPTHWISE(AP_FINISH_QUICK))

AP_ASSEMBLY(ap_dsp_depthwise_any, (AP_ARGUMENTS), AP_DEPTHWISE(AP_FINISH_ANY))

static inline void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_dsp_params *p = call->params;
  const int32_t count = pixels * p->conv.out_channels;
  const void *const stream = ap_data(call, p->conv.weights);
  (p->is_quick ? ap_dsp_depthwise_quick : ap_dsp_depthwise_any)(&p->shape, stream, taps, out, out + count);
  if (p->settles) ap_dsp_settle(&p->conv, out, out, count);
}

AP_HOT int ap_depthwise_dsp(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
