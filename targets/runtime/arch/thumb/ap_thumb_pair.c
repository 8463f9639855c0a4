#include "ap_thumb_pair.h"

#include "ap_thumb_gather.h"
#include "ap_thumb_steps.h"

/* r4 counts up to 0 from the inputs' ends, which are r5 and r6. */
#define AP_PACK(word) \
  "ldrsb " word ", [r5, r4]\n ldrsb r3, [r6, r4]\n lsls r3, r3, #16\n adds " word ", r3\n adds r4, #1\n"

#define AP_SECOND_OUT AP_OWN(0) /* from the first pixel's outputs */

#define AP_LOWER(whole, upper) "mov r0, " whole "\n mov r1, " upper "\n lsls r1, r1, #16\n subs r0, r1\n"

/* `job->extra` is the scratch, and `in` and `out` list two pixels, which may be the same.
 * In a step, r6 walks the words. r8 and r9 are the whole sums, and r5 and r10 the upper ones. */
AP_ASSEMBLY(ap_thumb_pair,
  (const ap_thumb_shape *shape, const ap_thumb_job *job, const int8_t *const *in, int8_t *const *out),
  AP_ENTER
  "ldr r0, " AP_OUT "\n ldm r0!, {r1, r2}\n"
  "str r1, " AP_OUT "\n subs r2, r1\n str r2, " AP_SECOND_OUT "\n"
  "movs r4, r6\n"
  "ldr r0, " AP_IN "\n ldm r0!, {r5, r6}\n"
  "adds r5, r4\n adds r6, r4\n rsbs r4, r4, #0\n"
  "ldr r7, " AP_EXTRA "\n"
  "lsls r0, r4, #30\n"
  "beq 7f\n"
  "6:\n" AP_PACK("r0") "stm r7!, {r0}\n"
  "lsls r0, r4, #30\n"
  "bne 6b\n"
  "cmp r4, #0\n"
  "beq 8f\n"
  "7:\n" AP_PACK("r0") AP_PACK("r1") "stm r7!, {r0, r1}\n" AP_PACK("r0") AP_PACK("r1") "stm r7!, {r0, r1}\n"
  "bne 7b\n"
  "8: ldr r0, " AP_COUNT "\n adds r0, #1\n lsrs r0, r0, #1\n" /* an odd count's spare word has weights of 0 */
  "lsls r1, r0, #3\n ldr r2, " AP_EXTRA "\n adds r1, r2\n mov r12, r1\n"
  AP_FIND_ENTRY("2", "8", AP_PAIR_STEP_BYTES)
  "str r0, " AP_ENTRY "\n"
  "ldr r7, " AP_WEIGHTS "\n"
  AP_FIRST_BLOCK
  "1: str r6, " AP_OUT "\n" /* each block */
  "ldr r0, " AP_BIAS "\n ldm r0!, {r5, r6}\n str r0, " AP_BIAS "\n"
  "lsls r0, r5, #16\n adds r0, r5\n mov r8, r0\n"
  "lsls r0, r6, #16\n adds r0, r6\n mov r9, r0\n mov r10, r6\n"
  AP_PAIR_START
  "ldr r6, " AP_EXTRA "\n"
  "ldr r0, " AP_ENTRY "\n mov pc, r0\n"
  ".balign 4\n"
  "2:\n"
  ".rept 8\n" AP_PAIR_STEP ".endr\n"
  "5:\n" AP_ASSERT_BYTES("2b", "5b", "8 * " AP_PAIR_STEP_BYTES)
  "cmp r6, r12\n"
  "beq 4f\n"
  "b 2b\n"
  "4: mov r11, r5\n"
  "ldr r5, " AP_SCALES "\n"
  "ldr r6, " AP_OUT "\n"
  AP_LOWER("r8", "r11") AP_OUTPUT("0")
  AP_LOWER("r9", "r10") AP_OUTPUT("1")
  "subs r5, #24\n"
  "ldr r0, " AP_SECOND_OUT "\n adds r6, r0\n"
  "mov r0, r11\n" AP_OUTPUT("0")
  "mov r0, r10\n" AP_OUTPUT("1")
  "ldr r6, " AP_OUT "\n"
  AP_NEXT_BLOCK("2", AP_SCALES)
  AP_LEAVE
  AP_OTHER_SUMS)

AP_HOT static void multiply(const ap_call *call, const int8_t *const *in, int8_t *const *out, int32_t pixels,
                            void *scratch) {
  const ap_thumb_params *p = call->params;
  const ap_thumb_job job = ap_thumb_job_of(call, p->conv.tile > 1 ? (uintptr_t)scratch : 0);
  if (p->conv.tile == 1) {
    ap_thumb_single(&p->shape, &job, in, *out);
    return;
  }
  for (; pixels > 1; pixels -= 2, in += 2, out += 2) ap_thumb_pair(&p->shape, &job, in, out);
  if (pixels) {
    const int8_t *const same_in[] = {*in, *in};
    int8_t *const same_out[] = {*out, *out};
    ap_thumb_pair(&p->shape, &job, same_in, same_out);
  }
}

AP_HOT int ap_conv_thumb_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply); }

AP_HOT int ap_conv_thumb_patches(const ap_call *call) {
  const ap_thumb_params *p = call->params;
  return ap_conv_by_patches(call, 3 * (p->conv.tile - 1), (p->shape.count + 3) & -4, gather, multiply);
}
