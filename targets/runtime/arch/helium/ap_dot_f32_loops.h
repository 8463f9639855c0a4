/* Four rows of float products, with Helium where it has floats. */
#ifndef AP_DOT_F32_LOOPS_H
#define AP_DOT_F32_LOOPS_H

#if __ARM_FEATURE_MVE & 2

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
#include "ap_dot_f32_scalar.h"
#endif

#endif
