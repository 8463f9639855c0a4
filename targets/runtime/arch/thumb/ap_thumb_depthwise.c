#include "ap_thumb_depthwise.h"

#include "ap_thumb_steps.h"

#define AP_ORIGIN AP_OWN(0) /* an output's address, less the offset of its inputs */
#define AP_NEXT_BIAS AP_OWN(1)
#define AP_NEXT_SCALES AP_OWN(2)
#define AP_END AP_OWN(3)

/* `job->extra` is the bytes that a stride skips, and `out` lists the first output and the end of the last.
 * In a step, r6 walks the taps, r4 is the offset from each of them, and r8 to r11 are the sums. */
AP_ASSEMBLY(ap_thumb_depthwise,
  (const ap_thumb_shape *shape, const ap_thumb_job *job, const int8_t *const *taps, int8_t *const *out),
  AP_ENTER
  "ldr r0, " AP_OUT "\n ldm r0!, {r1, r2}\n"
  "str r1, " AP_OUT "\n str r1, " AP_ORIGIN "\n str r2, " AP_END "\n"
  "ldr r1, " AP_IN "\n lsls r0, r7, #2\n adds r0, r1\n mov r12, r0\n"
  "movs r0, r7\n"
  AP_FIND_ENTRY("2", "16", AP_TAP_STEP_BYTES)
  "str r0, " AP_ENTRY "\n"
  "6: ldr r7, " AP_WEIGHTS "\n" /* each pixel */
  "ldr r0, " AP_BIAS "\n str r0, " AP_NEXT_BIAS "\n"
  "ldr r0, " AP_SCALES "\n str r0, " AP_NEXT_SCALES "\n"
  AP_FIRST_BLOCK
  "1: str r6, " AP_OUT "\n" /* each block */
  AP_FOUR_BIASES(AP_NEXT_BIAS)
  "ldr r4, " AP_ORIGIN "\n subs r4, r6, r4\n" AP_TAP_START
  "ldr r6, " AP_IN "\n"
  "ldr r0, " AP_ENTRY "\n mov pc, r0\n"
  ".balign 4\n"
  "2:\n"
  ".rept 16\n" AP_TAP_STEP ".endr\n"
  "5:\n" AP_ASSERT_BYTES("2b", "5b", "16 * " AP_TAP_STEP_BYTES)
  "cmp r6, r12\n"
  "beq 4f\n"
  "b 2b\n"
  "4: ldr r5, " AP_NEXT_SCALES "\n"
  "ldr r6, " AP_OUT "\n"
  "mov r0, r8\n" AP_OUTPUT("0")
  "mov r0, r9\n" AP_OUTPUT("1")
  "mov r0, r10\n" AP_OUTPUT("2")
  "mov r0, r11\n" AP_OUTPUT("3")
  AP_NEXT_BLOCK("4", AP_NEXT_SCALES)
  "adds r0, #4\n"
  "ldr r1, " AP_END "\n"
  "cmp r0, r1\n"
  "beq 7f\n"
  "str r0, " AP_OUT "\n"
  "ldr r0, " AP_ORIGIN "\n ldr r1, " AP_EXTRA "\n subs r0, r1\n str r0, " AP_ORIGIN "\n"
  "b 6b\n"
  "7:\n" AP_LEAVE
  AP_OTHER_SUMS)

static inline void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_thumb_params *p = call->params;
  const ap_thumb_job job = ap_thumb_job_of(call, (uintptr_t)((p->conv.window.stride_x - 1) * p->shape.count));
  int8_t *const ends[] = {out, out + pixels * p->shape.count};
  ap_thumb_depthwise(&p->shape, &job, taps, ends);
}

AP_HOT int ap_depthwise_thumb(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
