/* The dot products for one type of input, with Helium. */
#ifndef AP_DOT_LOOPS_H
#define AP_DOT_LOOPS_H

#include "ap_assembly.h"

#define AP_ADD_ROW(bits, lanes, sum, row) \
  "vldrb.s" #bits " q1, [" row "], #" #lanes "\n vmlava.s" #bits " " sum ", q0, q1\n"

#define AP_INPUT AP_SLOT(0)
#define AP_NEXT_ROWS AP_SLOT(4)

/* Four rows at a time, then one. `load` takes inputs from r1 to q0, with the zero point in q2. The rows are at r2, r3,
 * r5 and r7; r9 is the count, r11 the stride and r12 the rows left. */
#define AP_ALL_ROWS(name, bits, lanes, load)                                                                \
  AP_ASSEMBLY(name, (uint32_t *sums, const void *input, const int8_t *weights, const ap_dot_shape *shape),  \
    "push {r1, r2, r4-r11, lr}\n ldm r3, {r5, r9, r11, r12}\n vdup.16 q2, r12\n"                            \
    "subs r12, r5, #4\n bmi 3f\n"                                                                           \
    "1: add r3, r2, r11\n add r5, r3, r11\n add r7, r5, r11\n add lr, r7, r11\n str lr, " AP_NEXT_ROWS "\n" \
    "ldm r0, {r4, r6, r8, r10}\n dlstp." #bits " lr, r9\n"                                                  \
    "2:" load AP_ADD_ROW(bits, lanes, "r4", "r2") AP_ADD_ROW(bits, lanes, "r6", "r3")                       \
    AP_ADD_ROW(bits, lanes, "r8", "r5") AP_ADD_ROW(bits, lanes, "r10", "r7") "letp lr, 2b\n"                \
    "stm r0!, {r4, r6, r8, r10}\n ldrd r1, r2, " AP_INPUT "\n subs r12, #4\n bpl 1b\n"                      \
    "3: adds r12, #4\n beq 6f\n"                                                                            \
    "4: ldr r4, [r0]\n mov r3, r2\n add r2, r11\n dlstp." #bits " lr, r9\n"                                 \
    "5:" load AP_ADD_ROW(bits, lanes, "r4", "r3") "letp lr, 5b\n"                                           \
    "str r4, [r0], #4\n ldr r1, " AP_INPUT "\n subs r12, #1\n bne 4b\n"                                     \
    "6: pop {r1, r2, r4-r11, pc}")

AP_ALL_ROWS(ap_dot_rows_centred_s8, 8, 16, "vldrb.8 q0, [r1], #16\n")
AP_ALL_ROWS(ap_dot_rows_s8, 16, 8, "vldrb.s16 q0, [r1], #8\n vsub.i16 q0, q0, q2\n")
AP_ALL_ROWS(ap_dot_rows_u8, 16, 8, "vldrb.u16 q0, [r1], #8\n vsub.i16 q0, q0, q2\n")
AP_ALL_ROWS(ap_dot_rows_s16, 16, 8, "vldrh.16 q0, [r1], #16\n")

AP_SPECIALISED void dot(ap_input_type type, uint32_t *sums, const void *input, const int8_t *weights,
                        const ap_dot_shape *shape) {
  if (type == AP_S8) {
    (shape->zero ? ap_dot_rows_s8 : ap_dot_rows_centred_s8)(sums, input, weights, shape);
  } else {
    (type == AP_U8 ? ap_dot_rows_u8 : ap_dot_rows_s16)(sums, input, weights, shape);
  }
}

#endif
