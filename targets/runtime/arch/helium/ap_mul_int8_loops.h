/* A span of int8 products, with Helium. */
#ifndef AP_MUL_INT8_LOOPS_H
#define AP_MUL_INT8_LOOPS_H

#include "ap_narrowing_loop.h"

static void by_vector(const ap_mul_int8_params *p, const int8_t *a, const int8_t *b, int8_t *out) {
  __asm__ volatile(
      AP_NARROWING_LOOP_START
      "vldrb.s32 q0, [%[a]], #4\n"
      "vsub.i32 q0, q0, %[zero_a]\n"
      "vldrb.s32 q1, [%[b]], #4\n"
      "vsub.i32 q1, q1, %[zero_b]\n"
      "vmul.i32 q0, q0, q1\n" AP_NARROWING_LOOP_END
      : [a] "+&l"(a), [b] "+&l"(b), [out] "+&l"(out)
      : [count] "r"(p->walk.count), [narrowing] "r"(&p->narrowing), [zero_a] "r"(p->zero_point[0]),
        [zero_b] "r"(p->zero_point[1])
      : AP_NARROWING_CLOBBERS);
}

static void by_scalar(const ap_mul_int8_params *p, const int8_t *in, int32_t zero, int32_t factor, int8_t *out) {
  __asm__ volatile("vdup.32 q3, %[factor]\n" AP_NARROWING_LOOP_START
                   "vldrb.s32 q0, [%[in]], #4\n"
                   "vmlas.s32 q0, q3, %[intercept]\n" AP_NARROWING_LOOP_END
                   : [in] "+&l"(in), [out] "+&l"(out)
                   : [count] "r"(p->walk.count), [narrowing] "r"(&p->narrowing), [factor] "r"(factor),
                     [intercept] "r"(-zero * factor)
                   : "q3", AP_NARROWING_CLOBBERS);
}

#endif
