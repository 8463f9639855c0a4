/* Two or three pixels of a float layer at once, on the floating-point unit if there is one. */
#ifndef AP_LAYER_F32_TILE_H
#define AP_LAYER_F32_TILE_H

#include "ap_assembly.h"
#include "ap_dot_f32.h"
#include "ap_dot_loads.h"
#include "ap_layer.h"

#define AP_TILE 3
#define AP_TILE_ROWS 8

#if defined(__ARM_FP)

typedef struct {
  int32_t count, stride_bytes, step_bytes;
  const float *end; /* of the first pixel's sums, after at least one block of four */
} ap_tile_rows;

/* A term for each pixel: its sum, its input, and the weight. No instruction waits for the one before it. */
#define AP_TERM(THIRD, a, b, c, x, y, z, weight)                                                             \
  "vmul.f32 s28, " x ", " weight "\n vmul.f32 s29, " y ", " weight "\n" THIRD("vmul.f32 s30, " z ", " weight "\n") \
  "vadd.f32 " a ", " a ", s28\n vadd.f32 " b ", " b ", s29\n" THIRD("vadd.f32 " c ", " c ", s30\n")

#define AP_ONE_TERM(THIRD, row, a, b, c) \
  "vldmia " row "!, {s24}\n" AP_TERM(THIRD, a, b, c, "s12", "s16", "s20", "s24")

#define AP_FOUR_TERMS(THIRD, row, a, b, c)                                                              \
  "vldmia " row "!, {s24-s27}\n"                                                                        \
  AP_TERM(THIRD, a, b, c, "s12", "s16", "s20", "s24") AP_TERM(THIRD, a, b, c, "s13", "s17", "s21", "s25") \
  AP_TERM(THIRD, a, b, c, "s14", "s18", "s22", "s26") AP_TERM(THIRD, a, b, c, "s15", "s19", "s23", "s27")

#define AP_EACH_ROW(TERMS, THIRD)                                           \
  TERMS(THIRD, "r2", "s0", "s4", "s8") TERMS(THIRD, "r6", "s1", "s5", "s9") \
  TERMS(THIRD, "r7", "s2", "s6", "s10") TERMS(THIRD, "r8", "s3", "s7", "s11")

/* Moves each pixel's four sums. */
#define AP_SUMS(move, THIRD)                                                                  \
  move " r0, {s0-s3}\n add r3, r0, #4 * " AP_TEXT(AP_TILE_ROWS) "\n" move " r3, {s4-s7}\n"    \
  THIRD("adds r3, #4 * " AP_TEXT(AP_TILE_ROWS) "\n" move " r3, {s8-s11}\n")

/* r1, r4 and r5 walk the pixels' inputs from lr, and r2, r6, r7 and r8 the rows. The shape is in r9 to r12. */
#define AP_TILE_LOOPS(name, THIRD)                                                                            \
  AP_ASSEMBLY(name, (float *sums, const float *input, const float *weights, const ap_tile_rows *shape),       \
    "push {r4-r11, lr}\n vpush {d8-d15}\n ldm r3, {r9-r12}\n mov lr, r1\n"                                    \
    "1: mov r1, lr\n add r4, r1, r11\n add r5, r4, r11\n"                                                     \
    "add r6, r2, r10\n add r7, r6, r10\n add r8, r7, r10\n" AP_SUMS("vldmia", THIRD)                          \
    "lsrs r3, r9, #2\n beq 3f\n"                                                                              \
    "2: vldmia r1!, {s12-s15}\n vldmia r4!, {s16-s19}\n" THIRD("vldmia r5!, {s20-s23}\n")                     \
    AP_EACH_ROW(AP_FOUR_TERMS, THIRD) "subs r3, #1\n bne 2b\n"                                                \
    "3: ands r3, r9, #3\n beq 5f\n"                                                                           \
    "4: vldmia r1!, {s12}\n vldmia r4!, {s16}\n" THIRD("vldmia r5!, {s20}\n")                                 \
    AP_EACH_ROW(AP_ONE_TERM, THIRD) "subs r3, #1\n bne 4b\n"                                                  \
    "5:" AP_SUMS("vstmia", THIRD)                                                                             \
    "add r2, r8, r10\n sub r2, r2, r9, lsl #2\n adds r0, #16\n cmp r0, r12\n bne 1b\n"                        \
    "vpop {d8-d15}\n pop {r4-r11, pc}")

#define AP_WITH(text) text
#define AP_WITHOUT(text) ""

AP_TILE_LOOPS(ap_dot_f32_two_pixels, AP_WITHOUT)
AP_TILE_LOOPS(ap_dot_f32_three_pixels, AP_WITH)

#endif

AP_INLINED void dot_tile(float *sums, const float *input, const float *weights, const ap_dot_shape *shape,
                            const ap_patch *patch) {
  int32_t done = 0;
#if defined(__ARM_FP)
  done = shape->rows & ~3;
  const ap_tile_rows blocks = {shape->count, 4 * shape->stride, 4 * patch->pixel_step, sums + done};
  if (done) (patch->pixels == 2 ? ap_dot_f32_two_pixels : ap_dot_f32_three_pixels)(sums, input, weights, &blocks);
#endif
  const ap_dot_shape rest = {shape->rows - done, shape->count, shape->stride, 0};
  for (int32_t pixel = 0; rest.rows && pixel < patch->pixels; pixel++) {
    ap_dot_f32(sums + pixel * AP_TILE_ROWS + done, input + pixel * patch->pixel_step, weights + done * rest.stride, &rest);
  }
}

#endif
