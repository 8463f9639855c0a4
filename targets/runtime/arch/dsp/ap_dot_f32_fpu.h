/* Four rows of float products, on the floating-point unit if there is one. */
#ifndef AP_DOT_F32_FPU_H
#define AP_DOT_F32_FPU_H

/* VMLA takes three cycles, and VMUL and VADD one each if neither waits for the one before. All round alike. */
#define AP_ADD_TO(sum, product) "vadd.f32 %[" sum "], %[" sum "], " product "\n"
#define AP_TWO_ROWS(a, b)                                                                             \
  "vldmia %[w" a "]!, {s8-s11}\n vldmia %[w" b "]!, {s12-s15}\n"                                      \
  "vmul.f32 s8, s4, s8\n vmul.f32 s12, s4, s12\n" AP_ADD_TO("s" a, "s8") AP_ADD_TO("s" b, "s12")      \
  "vmul.f32 s9, s5, s9\n vmul.f32 s13, s5, s13\n" AP_ADD_TO("s" a, "s9") AP_ADD_TO("s" b, "s13")      \
  "vmul.f32 s10, s6, s10\n vmul.f32 s14, s6, s14\n" AP_ADD_TO("s" a, "s10") AP_ADD_TO("s" b, "s14")   \
  "vmul.f32 s11, s7, s11\n vmul.f32 s15, s7, s15\n" AP_ADD_TO("s" a, "s11") AP_ADD_TO("s" b, "s15")

AP_HOT static void add_four_rows(float sums[4], const float *input, const float *weights, int32_t stride,
                                 int32_t count) {
  const float *w0 = weights, *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride, *end = input + count;
  float s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
#if defined(__ARM_FP)
  int32_t left = count >> 2;
  if (left) {
    __asm__("1: vldmia %[input]!, {s4-s7}\n" AP_TWO_ROWS("0", "1") AP_TWO_ROWS("2", "3")
            "subs %[left], #1\n bne 1b"
            : [s0] "+t"(s0), [s1] "+t"(s1), [s2] "+t"(s2), [s3] "+t"(s3), [input] "+r"(input), [w0] "+r"(w0),
              [w1] "+r"(w1), [w2] "+r"(w2), [w3] "+r"(w3), [left] "+r"(left)
            :
            : "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "s12", "s13", "s14", "s15", "cc", "memory");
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
