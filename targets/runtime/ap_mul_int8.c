#include "ap_mul_int8.h"

#include "ap_packed.h"

#if AP_CPU_CORTEX_M55

/* Takes the products in q0 to the output. */
#define FINISH_LOOP                        \
  "vqrdmulh.s32 q0, q0, %[multiplier]\n"   \
  "vshr.s32 q1, q0, #31\n"                 \
  "vadd.i32 q0, q0, %[offset]\n"           \
  "vadd.i32 q0, q0, q1\n"                  \
  "vqshl.s32 q0, q0, q2\n"                 \
  "vqmovnb.s32 q0, q0\n"                   \
  "vqmovnb.s16 q0, q0\n"                   \
  "vstrb.32 q0, [%[out]], #4\n"            \
  "letp lr, 1b"

static void by_vector(const ap_mul_int8_params *p, const int8_t *a, const int8_t *b, int8_t *out) {
  __asm__ volatile(
      "vdup.32 q2, %[shift]\n"
      "dlstp.32 lr, %[count]\n"
      "1: vldrb.s32 q0, [%[a]], #4\n"
      "vsub.i32 q0, q0, %[zero_a]\n"
      "vldrb.s32 q1, [%[b]], #4\n"
      "vsub.i32 q1, q1, %[zero_b]\n"
      "vmul.i32 q0, q0, q1\n" FINISH_LOOP
      : [a] "+&l"(a), [b] "+&l"(b), [out] "+&l"(out)
      : [count] "r"(p->walk.count), [zero_a] "r"(p->zero_point[0]), [zero_b] "r"(p->zero_point[1]),
        [multiplier] "r"(p->multiplier), [offset] "r"(p->offset), [shift] "r"(-p->right_shift)
      : "lr", "q0", "q1", "q2", "memory");
}

static void by_scalar(const ap_mul_int8_params *p, const int8_t *in, int32_t zero, int32_t factor, int8_t *out) {
  __asm__ volatile(
      "vdup.32 q2, %[shift]\n"
      "dlstp.32 lr, %[count]\n"
      "1: vldrb.s32 q0, [%[in]], #4\n"
      "vsub.i32 q0, q0, %[zero]\n"
      "vmul.i32 q0, q0, %[factor]\n" FINISH_LOOP
      : [in] "+&l"(in), [out] "+&l"(out)
      : [count] "r"(p->walk.count), [zero] "r"(zero), [factor] "r"(factor), [multiplier] "r"(p->multiplier),
        [offset] "r"(p->offset), [shift] "r"(-p->right_shift)
      : "lr", "q0", "q1", "q2", "memory");
}

#else

static inline int8_t finish(int32_t twice_product, int32_t multiplier, int32_t offset, int32_t right_shift) {
  int32_t high = ap_high_word(twice_product, multiplier);
  return ap_saturate_int8((high + (high >> 31) + offset) >> right_shift);
}

static void by_vector(const ap_mul_int8_params *p, const int8_t *a, const int8_t *b, int8_t *out) {
  const int32_t zero_a = 2 * p->zero_point[0], zero_b = p->zero_point[1];
  const int32_t multiplier = p->multiplier, offset = p->offset, right_shift = p->right_shift;
  const int8_t *end = a + p->walk.count;
  do *out++ = finish((2 * *a++ - zero_a) * (*b++ - zero_b), multiplier, offset, right_shift);
  while (a != end);
}

static void by_scalar(const ap_mul_int8_params *p, const int8_t *in, int32_t zero, int32_t factor, int8_t *out) {
  const int32_t slope = 2 * factor, intercept = -zero * slope;
  const int32_t multiplier = p->multiplier, offset = p->offset, right_shift = p->right_shift;
  const int8_t *end = in + p->walk.count;
  do *out++ = finish(*in++ * slope + intercept, multiplier, offset, right_shift);
  while (in != end);
}

#endif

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
