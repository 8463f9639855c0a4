/* Four rows of float products, on the floating-point unit if there is one. */
#ifndef AP_DOT_F32_FPU_H
#define AP_DOT_F32_FPU_H

/* VMLA rounds the product before it adds, as the plain loop does. */
#define AP_ADD_FOUR(sum, weights)                                                                     \
  "vldmia %[" weights "]!, {s12-s15}\n vmla.f32 %[" sum "], s8, s12\n vmla.f32 %[" sum "], s9, s13\n" \
  "vmla.f32 %[" sum "], s10, s14\n vmla.f32 %[" sum "], s11, s15\n"

static void add_four_rows(float sums[4], const float *input, const float *weights, int32_t stride, int32_t count) {
  const float *w0 = weights, *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride, *end = input + count;
  float s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
#if defined(__ARM_FP)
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
