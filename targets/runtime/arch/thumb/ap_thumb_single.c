#include "ap_thumb_single.h"

/* r4 counts up to 0 by twos, r6 is the end of the run and r5 one more. */
#define AP_INPUT(end, word, also)                            \
  "ldrsb r0, [" end ", r4]\n" also                           \
  "asrs r3, " word ", #24\n muls r3, r0, r3\n add r11, r3\n" \
  "asrs r3, " word ", #16\n muls r3, r0, r3\n add r10, r3\n" \
  "asrs r3, " word ", #8\n muls r3, r0, r3\n add r9, r3\n"   \
  "muls r0, " word ", r0\n add r8, r0\n"

/* The loop over a run, at a label, and then on to the next tap if there is one. lr walks the taps. */
#define AP_RUN(label, also, step_bytes)                                                        \
  ".balign 4\n" label ":\n"                                                                    \
  ".rept 4\n"                                                                                  \
  "ldm r7!, {r1, r2}\n" AP_INPUT("r6", "r1", also) AP_INPUT("r5", "r2", also) "adds r4, #2\n"  \
  ".endr\n"                                                                                    \
  "5:\n" AP_ASSERT_BYTES(label "b", "5b", "4 * " step_bytes)                                   \
  "bne " label "b\n"                                                                           \
  "mov r0, lr\n"                                                                               \
  "ldr r1, " AP_TAPS_END "\n"                                                                  \
  "cmp r0, r1\n"                                                                               \
  "beq 9f\n"                                                                                   \
  "b 3b\n"                                                                                     \
  "9:\n"

/* Sends each run into the loop at a label. One of odd length starts in the middle of a step, by way of label 7. */
#define AP_AIM(label, step_bytes, when_odd)                    \
  "ldr r2, " AP_COUNT "\n adds r0, r2, #1\n lsrs r0, r0, #1\n"  \
  AP_FIND_ENTRY(label, "4", step_bytes)                         \
  "lsrs r2, r2, #1\n"                                           \
  "bcc 6f\n"                                                    \
  "adds r0, #" step_bytes " / 2\n str r0, " AP_ODD_ENTRY "\n"   \
  when_odd                                                     \
  "6: str r0, " AP_ENTRY "\n"
#define AP_SUMMING_BYTES "56"
#define AP_STEP_BYTES "52"

#define AP_START AP_OWN(0) /* r4's first value */
#define AP_TAPS_END AP_OWN(1)
#define AP_ODD_ENTRY AP_OWN(2)

/* A channel's sum, from its total and the next one's. */
#define AP_DIFFERENCE(total, next) \
  "mov r0, " next "\n lsls r0, r0, #8\n add r0, r12\n mov r1, " total "\n subs r0, r1, r0\n"

/* The first block also sums the inputs, and leaves 128 times that in r12. */
AP_ASSEMBLY(ap_thumb_single,
  (const ap_thumb_shape *shape, const ap_thumb_job *job, const int8_t *const *taps, int8_t *out),
  AP_ENTER
  "ldr r1, " AP_IN "\n lsls r7, r7, #2\n adds r7, r1\n str r7, " AP_TAPS_END "\n"
  "ldr r1, " AP_EXTRA "\n adds r1, r6\n str r1, " AP_EXTRA "\n"
  "adds r0, r6, #1\n lsrs r0, r0, #1\n lsls r0, r0, #1\n rsbs r0, r0, #0\n str r0, " AP_START "\n"
  AP_AIM("2", AP_SUMMING_BYTES, "adr r0, 7f\n")
  "movs r0, #0\n mov r12, r0\n"
  "ldr r7, " AP_WEIGHTS "\n"
  AP_FIRST_BLOCK
  "1: str r6, " AP_OUT "\n" /* each block */
  AP_FOUR_BIASES(AP_BIAS)
  "ldr r0, " AP_IN "\n"
  "3: ldm r0!, {r6}\n" /* each tap */
  "mov lr, r0\n"
  "ldr r0, " AP_EXTRA "\n adds r6, r0\n adds r5, r6, #1\n"
  "ldr r4, " AP_START "\n"
  "ldr r0, " AP_ENTRY "\n mov pc, r0\n"
  ".balign 4\n"
  "7: ldm r7!, {r2}\n"
  "ldr r0, " AP_ODD_ENTRY "\n mov pc, r0\n"
  AP_RUN("2", "add r12, r0\n", AP_SUMMING_BYTES)
  "mov r0, r12\n lsls r0, r0, #7\n mov r12, r0\n"
  AP_AIM("8", AP_STEP_BYTES, "b 9f\n")
  "b 9f\n"
  AP_RUN("8", "", AP_STEP_BYTES)
  "ldr r5, " AP_SCALES "\n"
  "ldr r6, " AP_OUT "\n"
  AP_DIFFERENCE("r8", "r9") AP_OUTPUT("0")
  AP_DIFFERENCE("r9", "r10") AP_OUTPUT("1")
  AP_DIFFERENCE("r10", "r11") AP_OUTPUT("2")
  "mov r0, r11\n" AP_OUTPUT("3")
  AP_NEXT_BLOCK("4", AP_SCALES)
  AP_LEAVE
  AP_OTHER_SUMS)

enum { AP_BLOCK = 4 };

static inline void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_thumb_params *p = call->params;
  const int32_t count = p->shape.count, span = p->shape.last_block + AP_BLOCK;
  const int32_t lanes = (span + AP_BLOCK - 1) & -AP_BLOCK;
  for (uintptr_t at = 0; pixels > 0; pixels--, at += (uintptr_t)(p->conv.window.stride_x * p->conv.window.channels)) {
    ap_thumb_job job = ap_thumb_job_of(call, at);
    for (int32_t groups = p->conv.groups;; job.extra += (uintptr_t)count) {
      ap_thumb_single(&p->shape, &job, taps, out);
      out += span;
      if (!--groups) break;
      job.weights += lanes * count * p->shape.taps, job.bias += lanes, job.scales += lanes * p->conv.scale_step;
    }
  }
}

AP_HOT int ap_conv_thumb_taps(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
