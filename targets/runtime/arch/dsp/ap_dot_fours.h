/* Dot products four inputs at a time, with the DSP extension. */
#ifndef AP_DOT_FOURS_H
#define AP_DOT_FOURS_H

#include "ap_assembly.h"
#include "ap_dot_pairs.h"

static inline uint32_t add_four(uint32_t sum, ap_pairs pairs, const int8_t *weights) {
  uint32_t word = load_four(weights), even;
  __asm__("sxtb16 %2, %1\n sxtb16 %1, %1, ror #8\n smlad %0, %2, %3, %0\n smlad %0, %1, %4, %0"
          : "+r"(sum), "+r"(word), "=&r"(even)
          : "r"(pairs.even), "r"(pairs.odd));
  return sum;
}

/* `count` is a positive multiple of 4. */
typedef struct {
  int32_t count, stride;
  uint32_t offsets;
  const uint32_t *end; /* of the sums, after at least one block */
} ap_four_rows;

/* The loop over four rows takes every register: r1 walks the input, r2 and r11 the first and third rows, r4 to r7 are
 * the sums, r8 is the end of r2, r9 the stride, r10 the offsets, r12 and lr the input's pairs, r0 and r3 a row's. */
#define AP_ADD_FOUR(address, sum)                                 \
  "ldr r0, " address "\n sxtb16 r3, r0\n sxtb16 r0, r0, ror #8\n" \
  "smlad " sum ", r3, r12, " sum "\n smlad " sum ", r0, lr, " sum "\n"

#define AP_ADD_SIXTEEN                                          \
  AP_ADD_FOUR("[r11, r9]", "r7") AP_ADD_FOUR("[r11], #4", "r6") \
  AP_ADD_FOUR("[r2, r9]", "r5") AP_ADD_FOUR("[r2], #4", "r4")

#define AP_SUMS AP_SLOT(0) /* then the input, the count and the end of the sums */

/* Eight inputs to a turn, entered halfway if four are over. */
#define AP_FOUR_ROWS(name, load)                                                                           \
  AP_ASSEMBLY(name, (uint32_t *sums, const void *input, const int8_t *weights, const ap_four_rows *shape), \
    "push {r4-r11, lr}\n ldm r3, {r8-r11}\n push {r0, r1, r8, r11}\n"                                      \
    "0: ldm r0, {r4-r7}\n add r11, r2, r9, lsl #1\n tst r8, #4\n add r8, r2\n bne 2f\n"                    \
    "1:" load AP_ADD_SIXTEEN "2:" load AP_ADD_SIXTEEN "cmp r2, r8\n bne 1b\n"                              \
    "ldm sp, {r0, r1, r8, r11}\n stm r0!, {r4-r7}\n str r0, " AP_SUMS "\n"                                 \
    "sub r2, r2, r8\n add r2, r2, r9, lsl #2\n cmp r0, r11\n bne 0b\n"                                     \
    "add sp, #16\n pop {r4-r11, pc}")

AP_FOUR_ROWS(ap_dot_four_rows_s8, "ldr lr, [r1], #4\n sxtab16 r12, r10, lr\n sxtab16 lr, r10, lr, ror #8\n")
AP_FOUR_ROWS(ap_dot_four_rows_u8, "ldr lr, [r1], #4\n uxtab16 r12, r10, lr\n uxtab16 lr, r10, lr, ror #8\n")
AP_FOUR_ROWS(ap_dot_four_rows_s16,
             "ldr r0, [r1, #4]\n ldr lr, [r1], #8\n pkhbt r12, lr, r0, lsl #16\n pkhtb lr, r0, lr, asr #16\n")

/* Takes the inputs in whole fours, and returns how many those are. */
AP_SPECIALISED int32_t add_fours(ap_input_type type, uint32_t *sums, const void *input, const int8_t *weights,
                                 const ap_dot_shape *all) {
  const ap_four_rows shape = {all->count & ~3, all->stride, pair_offsets(all->zero), sums + (all->rows & ~3)};
  if (!shape.count) return 0;
  if (shape.end != sums) {
    (type == AP_S8 ? ap_dot_four_rows_s8 : type == AP_U8 ? ap_dot_four_rows_u8 : ap_dot_four_rows_s16)(
        sums, input, weights, &shape);
  }
  for (int32_t row = all->rows & ~3; row < all->rows; row++) {
    const int8_t *own = weights + row * shape.stride;
    uint32_t sum = sums[row];
    for (int32_t at = 0; at < shape.count; at += 4) {
      sum = add_four(sum, load_pairs(type, advance(type, input, at), shape.offsets), own + at);
    }
    sums[row] = sum;
  }
  return shape.count;
}

#endif
