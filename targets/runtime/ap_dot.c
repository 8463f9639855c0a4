#include "ap_dot.h"

#include "ap_dot_loads.h"

/* So many products of an int16 and an int8 always fit 32 bits. */
enum { AP_NARROW_COUNT = 504 };

#if AP_CPU_CORTEX_M55

#define AP_ADD_ROW(bits, lanes, sum, row) \
  "vldrb.s" #bits " q1, [" row "], #" #lanes "\n vmlava.s" #bits " " sum ", q0, q1\n"

/* Four rows at a time, then one. `load` takes inputs from r1 to q0, with the zero point in q2. The rows are at r2, r3,
 * r5 and r7; r9 is the count, r11 the stride and r12 the rows left. */
#define AP_ALL_ROWS(name, bits, lanes, load)                                                               \
  __attribute__((naked, noinline)) static void name(                                                       \
      __attribute__((unused)) uint32_t *sums, __attribute__((unused)) const void *input,                   \
      __attribute__((unused)) const int8_t *weights, __attribute__((unused)) const ap_dot_shape *shape) {  \
    __asm__("push {r1, r2, r4-r11, lr}\n ldm r3, {r5, r9, r11, r12}\n vdup.16 q2, r12\n"                   \
            "subs r12, r5, #4\n bmi 3f\n"                                                                  \
            "1: add r3, r2, r11\n add r5, r3, r11\n add r7, r5, r11\n add lr, r7, r11\n str lr, [sp, #4]\n" \
            "ldm r0, {r4, r6, r8, r10}\n dlstp." #bits " lr, r9\n"                                         \
            "2:" load AP_ADD_ROW(bits, lanes, "r4", "r2") AP_ADD_ROW(bits, lanes, "r6", "r3")              \
            AP_ADD_ROW(bits, lanes, "r8", "r5") AP_ADD_ROW(bits, lanes, "r10", "r7") "letp lr, 2b\n"       \
            "stm r0!, {r4, r6, r8, r10}\n ldrd r1, r2, [sp]\n subs r12, #4\n bpl 1b\n"                     \
            "3: adds r12, #4\n beq 6f\n"                                                                   \
            "4: ldr r4, [r0]\n mov r3, r2\n add r2, r11\n dlstp." #bits " lr, r9\n"                        \
            "5:" load AP_ADD_ROW(bits, lanes, "r4", "r3") "letp lr, 5b\n"                                  \
            "str r4, [r0], #4\n ldr r1, [sp]\n subs r12, #1\n bne 4b\n"                                    \
            "6: pop {r1, r2, r4-r11, pc}");                                                                \
  }

AP_ALL_ROWS(rows_centred_s8, 8, 16, "vldrb.8 q0, [r1], #16\n")
AP_ALL_ROWS(rows_s8, 16, 8, "vldrb.s16 q0, [r1], #8\n vsub.i16 q0, q0, q2\n")
AP_ALL_ROWS(rows_u8, 16, 8, "vldrb.u16 q0, [r1], #8\n vsub.i16 q0, q0, q2\n")
AP_ALL_ROWS(rows_s16, 16, 8, "vldrh.16 q0, [r1], #16\n")

AP_SPECIALISED void dot(ap_input_type type, uint32_t *sums, const void *input, const int8_t *weights,
                        const ap_dot_shape *shape) {
  if (type == AP_S8) {
    (shape->zero ? rows_s8 : rows_centred_s8)(sums, input, weights, shape);
  } else {
    (type == AP_U8 ? rows_u8 : rows_s16)(sums, input, weights, shape);
  }
}

#else

/* A loop works on its own copy, which can stay in registers. */
AP_SPECIALISED void copy_sums(int rows, uint32_t *to, const uint32_t *from) {
  to[0] = from[0];
  if (rows == 4) to[1] = from[1], to[2] = from[2], to[3] = from[3];
}

AP_SPECIALISED void add_singly(ap_input_type type, int rows, uint32_t *totals, const void *input, const int8_t *low,
                               int32_t stride, int32_t count, int32_t zero) {
  const int8_t *high = rows == 4 ? low + 2 * stride : low;
  uint32_t sums[4];
  copy_sums(rows, sums, totals);
  for (const int8_t *end = low + count; low != end; low++, high++, input = advance(type, input, 1)) {
    const int32_t value = type == AP_S16  ? *(const int16_t *)input
                          : type == AP_U8 ? *(const uint8_t *)input - zero
                                          : *(const int8_t *)input - zero;
    sums[0] += (uint32_t)(value * low[0]);
    if (rows == 4) {
      sums[1] += (uint32_t)(value * low[stride]);
      sums[2] += (uint32_t)(value * high[0]);
      sums[3] += (uint32_t)(value * high[stride]);
    }
  }
  copy_sums(rows, totals, sums);
}

#if AP_CPU_CORTEX_M4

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

/* Eight inputs to a turn, entered halfway if four are over. */
#define AP_FOUR_ROWS(name, load)                                                                          \
  __attribute__((naked, noinline)) static void name(                                                      \
      __attribute__((unused)) uint32_t *sums, __attribute__((unused)) const void *input,                  \
      __attribute__((unused)) const int8_t *weights, __attribute__((unused)) const ap_four_rows *shape) { \
    __asm__("push {r4-r11, lr}\n ldm r3, {r8-r11}\n push {r0, r1, r8, r11}\n"                             \
            "0: ldm r0, {r4-r7}\n add r11, r2, r9, lsl #1\n tst r8, #4\n add r8, r2\n bne 2f\n"           \
            "1:" load AP_ADD_SIXTEEN "2:" load AP_ADD_SIXTEEN "cmp r2, r8\n bne 1b\n"                     \
            "ldm sp, {r0, r1, r8, r11}\n stm r0!, {r4-r7}\n str r0, [sp]\n"                               \
            "sub r2, r2, r8\n add r2, r2, r9, lsl #2\n cmp r0, r11\n bne 0b\n"                            \
            "add sp, #16\n pop {r4-r11, pc}");                                                            \
  }

AP_FOUR_ROWS(four_rows_s8, "ldr lr, [r1], #4\n sxtab16 r12, r10, lr\n sxtab16 lr, r10, lr, ror #8\n")
AP_FOUR_ROWS(four_rows_u8, "ldr lr, [r1], #4\n uxtab16 r12, r10, lr\n uxtab16 lr, r10, lr, ror #8\n")
AP_FOUR_ROWS(four_rows_s16,
             "ldr r0, [r1, #4]\n ldr lr, [r1], #8\n pkhbt r12, lr, r0, lsl #16\n pkhtb lr, r0, lr, asr #16\n")

/* Takes the inputs in whole fours, and returns how many those are. */
AP_SPECIALISED int32_t add_fours(ap_input_type type, uint32_t *sums, const void *input, const int8_t *weights,
                                 const ap_dot_shape *all) {
  const ap_four_rows shape = {all->count & ~3, all->stride, pair_offsets(all->zero), sums + (all->rows & ~3)};
  if (!shape.count) return 0;
  if (shape.end != sums) {
    (type == AP_S8 ? four_rows_s8 : type == AP_U8 ? four_rows_u8 : four_rows_s16)(sums, input, weights, &shape);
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

#else
#define add_fours(type, sums, input, weights, shape) 0
#endif

AP_SPECIALISED void dot(ap_input_type type, uint32_t *sums, const void *input, const int8_t *weights,
                        const ap_dot_shape *shape) {
  const int32_t done = add_fours(type, sums, input, weights, shape), count = shape->count - done;
  const int32_t stride = shape->stride, zero = shape->zero;
  const int32_t rows = count ? shape->rows : 0;
  input = advance(type, input, done), weights += done;
  for (int32_t row = 0; row < rows - 3; row += 4) {
    add_singly(type, 4, sums + row, input, weights + row * stride, stride, count, zero);
  }
  for (int32_t row = rows & ~3; row < rows; row++) {
    add_singly(type, 1, sums + row, input, weights + row * stride, stride, count, zero);
  }
}

#endif

void ap_dot_s8(uint32_t *sums, const int8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_S8, sums, input, weights, shape);
}

void ap_dot_u8(uint32_t *sums, const uint8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_U8, sums, input, weights, shape);
}

void ap_dot_s16(uint32_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_S16, sums, input, weights, shape);
}

void ap_dot_s16_wide(int64_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  ap_dot_shape part = *shape;
  for (int32_t done = 0; done < shape->count; done += part.count) {
    uint32_t parts[AP_DOT_WIDE_ROWS];
    part.count = shape->count - done < AP_NARROW_COUNT ? shape->count - done : AP_NARROW_COUNT;
    for (int32_t row = 0; row < part.rows; row += 4) parts[row] = parts[row + 1] = parts[row + 2] = parts[row + 3] = 0;
    ap_dot_s16(parts, input + done, weights + done, &part);
    for (int32_t row = 0; row < part.rows; row++) sums[row] += (int32_t)parts[row];
  }
}
