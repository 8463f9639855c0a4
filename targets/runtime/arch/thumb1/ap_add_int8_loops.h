/* A span of int8 sums, in Thumb-1. */
#ifndef AP_ADD_INT8_LOOPS_H
#define AP_ADD_INT8_LOOPS_H

#include "ap_assembly.h"

typedef struct {
  const int8_t *a, *b; /* the ends of the spans, as is `out` */
  int8_t *out;
  uint32_t slope_a, slope_b, offset;
} ap_span_sum;

/* The terms may wrap; their sum does not. */
AP_ASSEMBLY(ap_thumb_add, (const ap_span_sum *span, int32_t count),
  "push {r4-r7, lr}\n"
  "ldm r0!, {r2-r7}\n"
  "mov r12, r7\n"
  "rsbs r1, r1, #0\n"
  "1: ldrsb r0, [r2, r1]\n muls r0, r5, r0\n"
  "ldrsb r7, [r3, r1]\n muls r7, r6, r7\n"
  "adds r0, r7\n add r0, r12\n"
  "asrs r0, r0, #22\n"
  "sxtb r7, r0\n cmp r7, r0\n"
  "bne 3f\n"
  "2: strb r0, [r4, r1]\n"
  "adds r1, #1\n"
  "bne 1b\n"
  "pop {r4-r7, pc}\n"
  "3: asrs r0, r0, #31\n movs r7, #127\n eors r0, r7\n"
  "b 2b\n")

static inline void add_span(const int8_t *a, uint32_t slope_a, const int8_t *b, uint32_t slope_b, uint32_t offset,
                            int32_t count, int8_t *out) {
  const ap_span_sum span = {a + count, b + count, out + count, slope_a, slope_b, offset};
  if (count) ap_thumb_add(&span, count);
}

#endif
