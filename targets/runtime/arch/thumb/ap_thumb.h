/* What the int8 layers in Thumb-1 assembly share: a frame, and the way from sums to outputs.
 *
 * Each loop computes a block of channels at a time, with r7 walking the weights. If the channels are no multiple of a
 * block, the last block overlaps the one before it. Biases and scales lie apart from the weights, block by block.
 * The scales are merged ones (`ap_scale`), and no multiplier is negative.
 */
#ifndef AP_THUMB_H
#define AP_THUMB_H

#include "ap_assembly.h"
#include "ap_conv_scale.h"

/* The start of the frame, in this order. */
typedef struct {
  int32_t floor; /* any sum below this gives `low` */
  int32_t low, high;
  int32_t scales_back; /* the bytes of a block's scales if all blocks share them, and else 0 */
  int32_t last_block;  /* its first channel */
  int32_t count;       /* inputs in a run; in a depthwise layer, channels */
  int32_t taps;
} ap_thumb_shape;

typedef struct {
  ap_conv_params conv;
  ap_thumb_shape shape;
} ap_thumb_params;

/* The rest of what a loop is told. */
typedef struct {
  const int8_t *weights;
  const ap_sum *bias;
  const ap_scale *scales;
  uintptr_t extra; /* each loop says what */
} ap_thumb_job;

static inline ap_thumb_job ap_thumb_job_of(const ap_call *call, uintptr_t extra) {
  const ap_conv_params *p = call->params;
  const ap_thumb_job job = {ap_data(call, p->weights), ap_data(call, p->bias), ap_data(call, p->scales), extra};
  return job;
}

/* The frame: the shape, the job, the third and fourth arguments, and then what changes or is derived. */
#define AP_FLOOR AP_SLOT(0)
#define AP_LOW AP_SLOT(4)
#define AP_HIGH AP_SLOT(8)
#define AP_SCALES_BACK AP_SLOT(12)
#define AP_LAST_BLOCK AP_SLOT(16)
#define AP_COUNT AP_SLOT(20)
#define AP_TAPS AP_SLOT(24)
#define AP_WEIGHTS AP_SLOT(28)
#define AP_BIAS AP_SLOT(32)
#define AP_SCALES AP_SLOT(36)
#define AP_EXTRA AP_SLOT(40)
#define AP_IN AP_SLOT(44)
#define AP_OUT AP_SLOT(48)
#define AP_LAST_OUT AP_SLOT(52) /* of the last block */
#define AP_ENTRY AP_SLOT(56)    /* into the unrolled loop */
#define AP_OWN(index) AP_SLOT(60 + 4 * index)
#define AP_LOCAL_BYTES "24"
#define AP_FRAME_BYTES "76"

#define AP_ENTER                                                  \
  "push {r4-r7, lr}\n"                                            \
  "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n"         \
  "push {r4-r7}\n"                                                \
  "sub sp, #" AP_LOCAL_BYTES "\n"                                 \
  "push {r2, r3}\n"                                               \
  "ldm r1!, {r4-r7}\n push {r4-r7}\n"                             \
  "ldm r0!, {r1-r7}\n push {r1-r7}\n"
#define AP_LEAVE                                          \
  "add sp, #" AP_FRAME_BYTES "\n"                         \
  "pop {r4-r7}\n"                                         \
  "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n" \
  "pop {r4-r7, pc}\n"

/* Leaves in r0 where to enter the loop at a later label, which has `unrolled` steps, to take as many as r0 says. */
#define AP_FIND_ENTRY(label, unrolled, step_bytes) \
  "rsbs r0, r0, #0\n"                              \
  "movs r1, #" unrolled " - 1\n"                   \
  "ands r0, r1\n"                                  \
  "movs r1, #" step_bytes "\n"                     \
  "muls r0, r1, r0\n"                              \
  "adr r1, " label "f\n"                           \
  "adds r0, r1\n"

/* Sets r6 to the first block's outputs. */
#define AP_FIRST_BLOCK               \
  "ldr r6, " AP_OUT "\n"             \
  "ldr r0, " AP_LAST_BLOCK "\n"      \
  "adds r0, r6\n"                    \
  "str r0, " AP_LAST_OUT "\n"

/* Goes on to label 1 with r6 at the next block's outputs, unless this was the last. r5 has passed the scales. */
#define AP_NEXT_BLOCK(lanes, scales_slot) \
  "ldr r0, " AP_SCALES_BACK "\n"          \
  "subs r5, r0\n"                         \
  "str r5, " scales_slot "\n"             \
  "ldr r0, " AP_LAST_OUT "\n"             \
  "adds r6, #" lanes "\n"                 \
  "cmp r6, r0\n"                          \
  "bhi 11f\n"                             \
  "b 1b\n"                                \
  "11: subs r6, r0\n"                     \
  "cmp r6, #" lanes "\n"                  \
  "beq 12f\n"                             \
  "movs r6, r0\n"                         \
  "b 1b\n"                                \
  "12:\n"

/* r0 * r1 / 2^16, rounded down, for r0 below 2^16: two products make it. */
#define AP_SHORT_PRODUCT \
  "uxth r4, r1\n"        \
  "muls r4, r0, r4\n"    \
  "lsrs r4, r4, #16\n"   \
  "lsrs r1, r1, #16\n"   \
  "muls r0, r1, r0\n"    \
  "adds r0, r4\n"

/* Stores the output for the sum in r0 at a lane of r6. r5 walks the scales; r1 to r4 and lr are lost.
 * A sum that is not negative gives no less than the zero point, so it needs only the upper limit. */
#define AP_OUTPUT(lane)          \
  "ldm r5!, {r1-r3}\n"           \
  "asrs r4, r0, #16\n"           \
  "bne 21f\n"                    \
  AP_SHORT_PRODUCT               \
  "lsrs r0, r0, #14\n"           \
  "adds r0, r3\n"                \
  "asrs r0, r2\n"                \
  "20: ldr r4, " AP_HIGH "\n"    \
  "cmp r0, r4\n"                 \
  "ble 23f\n"                    \
  "movs r0, r4\n"                \
  "b 23f\n"                      \
  "22: bl 30f\n"                 \
  "b 20b\n"                      \
  "21: ldr r4, " AP_FLOOR "\n"   \
  "cmp r0, r4\n"                 \
  "bge 22b\n"                    \
  "ldr r0, " AP_LOW "\n"         \
  "23: strb r0, [r6, #" lane "]\n"

/* What AP_OUTPUT calls for a sum that is negative or large. It applies the lower limit. */
#define AP_OTHER_SUMS                                                     \
  "30: asrs r4, r0, #16\n"                                                \
  "uxth r0, r0\n"                                                         \
  "adds r4, #1\n"                                                         \
  "bne 32f\n"                                                             \
  "uxth r4, r1\n muls r4, r0, r4\n lsrs r4, r4, #16\n" /* above -2^16 */  \
  "subs r4, r1\n"                                                         \
  "lsrs r1, r1, #16\n muls r0, r1, r0\n adds r0, r4\n"                    \
  "asrs r0, r0, #14\n"                                                    \
  "31: subs r0, #2\n" /* halves round away from zero */                   \
  "adds r0, r3\n"                                                         \
  "asrs r0, r2\n"                                                         \
  "ldr r4, " AP_LOW "\n"                                                  \
  "cmp r0, r4\n"                                                          \
  "blt 34f\n"                                                             \
  "bx lr\n"                                                               \
  "34: movs r0, r4\n"                                                     \
  "bx lr\n"                                                               \
  "32: subs r4, #1\n" /* four products */                                 \
  "push {r2, r3}\n"                                                       \
  "uxth r2, r1\n lsrs r1, r1, #16\n"                                      \
  "movs r3, r0\n muls r3, r2, r3\n lsrs r3, r3, #16\n"                    \
  "muls r2, r4, r2\n adds r3, r2\n"                                       \
  "muls r0, r1, r0\n adds r0, r3\n"                                       \
  "muls r1, r4, r1\n lsls r1, r1, #2\n"                                   \
  "pop {r2, r3}\n"                                                        \
  "cmp r4, #0\n"                                                          \
  "bge 33f\n"                                                             \
  "asrs r0, r0, #14\n adds r0, r1\n"                                      \
  "b 31b\n"                                                               \
  "33: lsrs r0, r0, #14\n adds r0, r1\n"                                  \
  "adds r0, r3\n"                                                         \
  "asrs r0, r2\n"                                                         \
  "bx lr\n"

/* Starts four sums, in r8 to r11, from the biases that a slot points to. */
#define AP_FOUR_BIASES(slot)                              \
  "ldr r4, " slot "\n"                                    \
  "ldm r4!, {r0-r3}\n"                                    \
  "str r4, " slot "\n"                                    \
  "mov r8, r0\n mov r9, r1\n mov r10, r2\n mov r11, r3\n"

#endif
