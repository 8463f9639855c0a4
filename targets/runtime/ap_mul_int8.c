#include "ap_mul_int8.h"

static void by_vector(const ap_mul_int8_params *p, const int8_t *a, const int8_t *b, int8_t *out) {
#if AP_CPU_CORTEX_M55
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
#else
  const int32_t zero_a = 2 * p->zero_point[0], zero_b = p->zero_point[1];
  const ap_narrowing narrowing = p->narrowing;
  const int8_t *end = a + p->walk.count;
  do *out++ = ap_narrow(narrowing, (2 * *a++ - zero_a) * (*b++ - zero_b));
  while (a != end);
#endif
}

static void by_scalar(const ap_mul_int8_params *p, const int8_t *in, int32_t zero, int32_t factor, int8_t *out) {
#if AP_CPU_CORTEX_M55
  __asm__ volatile("vdup.32 q3, %[factor]\n" AP_NARROWING_LOOP_START
                   "vldrb.s32 q0, [%[in]], #4\n"
                   "vmlas.s32 q0, q3, %[intercept]\n" AP_NARROWING_LOOP_END
                   : [in] "+&l"(in), [out] "+&l"(out)
                   : [count] "r"(p->walk.count), [narrowing] "r"(&p->narrowing), [factor] "r"(factor),
                     [intercept] "r"(-zero * factor)
                   : "q3", AP_NARROWING_CLOBBERS);
#else
  const int32_t slope = 2 * factor, intercept = -zero * slope;
  const ap_narrowing narrowing = p->narrowing;
  const int8_t *end = in + p->walk.count;
  do *out++ = ap_narrow(narrowing, *in++ * slope + intercept);
  while (in != end);
#endif
}

static int multiply(const void *params, const void *first, const void *second, const void *unused, void *out) {
  const ap_mul_int8_params *p = params;
  const int8_t *a = first, *b = second;
  (void)unused;
  if (!p->walk.input[0].step) {
    by_scalar(p, b, p->zero_point[1], *a - p->zero_point[0], out);
  } else if (!p->walk.input[1].step) {
    by_scalar(p, a, p->zero_point[0], *b - p->zero_point[1], out);
  } else {
    by_vector(p, a, b, out);
  }
  return 0;
}

int ap_mul_int8(const ap_call *call) { return ap_broadcast_spans(call, multiply); }
