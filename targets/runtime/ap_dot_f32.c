#include "ap_dot_f32.h"

#include "ap_config.h"

#if AP_CPU_CORTEX_M55 && __ARM_FEATURE_MVE & 2

#define AP_ADD_ROW(sum, row) "vldrw.32 q5, [%[" row "]], #16\n vfma.f32 " sum ", q4, q5\n"
#define AP_ADD(sum, term) "vadd.f32 " sum ", " sum ", " term "\n"
#define AP_ADD_LANES(sum, a, b, c, d) AP_ADD(a, b) AP_ADD(c, d) AP_ADD(a, c) AP_ADD(sum, a)

/* Each lane sums every fourth term, with fused products. */
static inline void add_four_rows(float sums[4], const float *input, const float *w0, int32_t stride, int32_t count) {
  const float *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride;
  __asm__ volatile("vmov.i32 q0, #0\n vmov.i32 q1, #0\n vmov.i32 q2, #0\n vmov.i32 q3, #0\n dlstp.32 lr, %[count]\n"
                   "1: vldrw.32 q4, [%[input]], #16\n"
                   AP_ADD_ROW("q0", "w0") AP_ADD_ROW("q1", "w1") AP_ADD_ROW("q2", "w2") AP_ADD_ROW("q3", "w3")
                   "letp lr, 1b\n vldrw.32 q4, [%[sums]]\n"
                   AP_ADD_LANES("s16", "s0", "s1", "s2", "s3") AP_ADD_LANES("s17", "s4", "s5", "s6", "s7")
                   AP_ADD_LANES("s18", "s8", "s9", "s10", "s11") AP_ADD_LANES("s19", "s12", "s13", "s14", "s15")
                   "vstrw.32 q4, [%[sums]]"
                   : [input] "+&r"(input), [w0] "+&r"(w0), [w1] "+&r"(w1), [w2] "+&r"(w2), [w3] "+&r"(w3)
                   : [count] "r"(count), [sums] "r"(sums)
                   : "lr", "q0", "q1", "q2", "q3", "q4", "q5", "memory");
}

#else

#if (AP_CPU_CORTEX_M4 || AP_CPU_CORTEX_M55) && defined(__ARM_FP)
#define AP_HAS_FPU 1
/* VMLA rounds the product before it adds, as the plain loop does. */
#define AP_ADD_FOUR(sum, weights)                                                                     \
  "vldmia %[" weights "]!, {s12-s15}\n vmla.f32 %[" sum "], s8, s12\n vmla.f32 %[" sum "], s9, s13\n" \
  "vmla.f32 %[" sum "], s10, s14\n vmla.f32 %[" sum "], s11, s15\n"
#else
#define AP_HAS_FPU 0
#endif

static void add_four_rows(float sums[4], const float *input, const float *weights, int32_t stride, int32_t count) {
  const float *w0 = weights, *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride, *end = input + count;
  float s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
#if AP_HAS_FPU
  int32_t left = count >> 2;
  if (left) {
    __asm__("1: vldmia %[input]!, {s8-s11}\n"
            AP_ADD_FOUR("s0", "w0") AP_ADD_FOUR("s1", "w1") AP_ADD_FOUR("s2", "w2") AP_ADD_FOUR("s3", "w3")
            "subs %[left], #1\n bne 1b"
            : [s0] "+t"(s0), [s1] "+t"(s1), [s2] "+t"(s2), [s3] "+t"(s3), [input] "+r"(input), [w0] "+r"(w0),
              [w1] "+r"(w1), [w2] "+r"(w2), [w3] "+r"(w3), [left] "+r"(left)
            :
            : "s8", "s9", "s10", "s11", "s12", "s13", "s14", "s15", "cc", "memory");
  }
#endif
  while (input != end) {
    const float value = *input++;
    s0 += value * *w0++;
    s1 += value * *w1++;
    s2 += value * *w2++;
    s3 += value * *w3++;
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

#endif

void ap_dot_f32(float *sums, const float *input, const float *weights, const ap_dot_shape *shape) {
  const int32_t rows = shape->rows, count = shape->count, stride = shape->stride;
  int32_t row = 0;
  for (; row + 4 <= rows; row += 4) add_four_rows(sums + row, input, weights + row * stride, stride, count);
  for (; row < rows; row++) {
    const float *weight = weights + row * stride;
    float sum = sums[row];
    for (const float *value = input; value != input + count;) sum += *value++ * *weight++;
    sums[row] = sum;
  }
}
