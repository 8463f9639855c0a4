#include "ap_dot.h"

#include "ap_dot_loads.h"

/* So many products of an int16 and an int8 always fit 32 bits. */
enum { AP_NARROW_COUNT = 504 };

/* A loop works on its own copy, which can stay in registers. */
AP_SPECIALISED void copy_sums(int rows, uint32_t *to, const uint32_t *from) {
  to[0] = from[0];
  if (rows == 4) to[1] = from[1], to[2] = from[2], to[3] = from[3];
}

#if AP_CPU_CORTEX_M55
#include <arm_mve.h>

AP_SPECIALISED int16x8_t load_eight(ap_input_type type, const void *input, int32_t zero, mve_pred16_t wanted) {
  if (type == AP_S16) return vldrhq_z_s16(input, wanted);
  int16x8_t values = type == AP_U8 ? vreinterpretq_s16_u16(vldrbq_z_u16(input, wanted)) : vldrbq_z_s16(input, wanted);
  return vsubq_n_s16(values, (int16_t)zero);
}

AP_SPECIALISED int16x8_t load_all_eight(ap_input_type type, const void *input, int32_t zero) {
  if (type == AP_S16) return vldrhq_s16(input);
  int16x8_t values = type == AP_U8 ? vreinterpretq_s16_u16(vldrbq_u16(input)) : vldrbq_s16(input);
  return vsubq_n_s16(values, (int16_t)zero);
}

static inline uint32_t add_eight(uint32_t sum, int16x8_t values, int16x8_t weights) {
  return (uint32_t)vmladavaq_s16((int32_t)sum, values, weights);
}

AP_SPECIALISED void add_rows(ap_input_type type, int rows, uint32_t *totals, const void *input, const int8_t *weights,
                             int32_t stride, int32_t count, int32_t zero) {
  uint32_t sums[4];
  copy_sums(rows, sums, totals);
  for (int32_t left = count >> 3; left > 0; left--, weights += 8, input = advance(type, input, 8)) {
    const int16x8_t values = load_all_eight(type, input, zero);
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++) sums[row] = add_eight(sums[row], values, vldrbq_s16(weights + row * stride));
  }
  if (count & 7) {
    const mve_pred16_t wanted = vctp16q((uint32_t)count & 7);
    const int16x8_t values = load_eight(type, input, zero, wanted);
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++) {
      sums[row] = add_eight(sums[row], values, vldrbq_z_s16(weights + row * stride, wanted));
    }
  }
  copy_sums(rows, totals, sums);
}

#else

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

/* What stays the same from block to block. `count` is a positive multiple of 4. */
typedef struct {
  int32_t count, stride;
  uint32_t offsets;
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
    __asm__("push {r0, r4-r11, lr}\n ldm r0, {r4-r7}\n ldm r3, {r8-r10}\n add r11, r2, r9, lsl #1\n"      \
            "tst r8, #4\n add r8, r2\n bne 2f\n"                                                          \
            "1:" load AP_ADD_SIXTEEN "2:" load AP_ADD_SIXTEEN "cmp r2, r8\n bne 1b\n"                     \
            "ldr r0, [sp]\n stm r0, {r4-r7}\n pop {r0, r4-r11, pc}");                                     \
  }

AP_FOUR_ROWS(four_rows_s8, "ldr lr, [r1], #4\n sxtab16 r12, r10, lr\n sxtab16 lr, r10, lr, ror #8\n")
AP_FOUR_ROWS(four_rows_u8, "ldr lr, [r1], #4\n uxtab16 r12, r10, lr\n uxtab16 lr, r10, lr, ror #8\n")
AP_FOUR_ROWS(four_rows_s16,
             "ldr r0, [r1, #4]\n ldr lr, [r1], #8\n pkhbt r12, lr, r0, lsl #16\n pkhtb lr, r0, lr, asr #16\n")

AP_SPECIALISED void add_rows(ap_input_type type, int rows, uint32_t *sums, const void *input, const int8_t *weights,
                             int32_t stride, int32_t count, int32_t zero) {
  const ap_four_rows shape = {count & ~3, stride, pair_offsets(zero)};
  if (rows == 1) {
    uint32_t sum = *sums;
    for (int32_t at = 0; at < shape.count; at += 4) {
      sum = add_four(sum, load_pairs(type, advance(type, input, at), shape.offsets), weights + at);
    }
    *sums = sum;
  } else if (shape.count) {
    (type == AP_S8 ? four_rows_s8 : type == AP_U8 ? four_rows_u8 : four_rows_s16)(sums, input, weights, &shape);
  }
  if (count & 3) {
    add_singly(type, rows, sums, advance(type, input, shape.count), weights + shape.count, stride, count & 3, zero);
  }
}

#else
#define add_rows add_singly
#endif
#endif

AP_SPECIALISED void add_block(ap_input_type type, int rows, void *totals, const void *input, const int8_t *weights,
                              const ap_dot_shape *shape) {
  uint32_t parts[4] = {0, 0, 0, 0};
  add_rows(type, rows, type == AP_S16 ? parts : totals, input, weights, shape->stride, shape->count, shape->zero);
  if (type == AP_S16) {
    int64_t *wide = totals;
    wide[0] += (int32_t)parts[0];
    if (rows == 4) wide[1] += (int32_t)parts[1], wide[2] += (int32_t)parts[2], wide[3] += (int32_t)parts[3];
  }
}

AP_SPECIALISED void dot(ap_input_type type, void *totals, const void *input, const int8_t *weights,
                        const ap_dot_shape *shape) {
  const int32_t sum_bytes = type == AP_S16 ? 8 : 4;
  const ap_dot_shape own = *shape; /* which no store to the sums can change */
  int32_t row = 0;
  for (; row + 4 <= own.rows; row += 4) {
    add_block(type, 4, (uint8_t *)totals + row * sum_bytes, input, weights + row * own.stride, &own);
  }
  for (; row < own.rows; row++) {
    add_block(type, 1, (uint8_t *)totals + row * sum_bytes, input, weights + row * own.stride, &own);
  }
}

void ap_dot_s8(uint32_t *sums, const int8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_S8, sums, input, weights, shape);
}

void ap_dot_u8(uint32_t *sums, const uint8_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  dot(AP_U8, sums, input, weights, shape);
}

void ap_dot_s16(int64_t *sums, const int16_t *input, const int8_t *weights, const ap_dot_shape *shape) {
  ap_dot_shape part = *shape;
  for (int32_t done = 0; done < shape->count; done += part.count) {
    part.count = shape->count - done < AP_NARROW_COUNT ? shape->count - done : AP_NARROW_COUNT;
    dot(AP_S16, sums, input + done, weights + done, &part);
  }
}
