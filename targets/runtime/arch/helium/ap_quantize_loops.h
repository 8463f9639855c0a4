/* Floats to bytes, with Helium where it has floats. */
#ifndef AP_QUANTIZE_LOOPS_H
#define AP_QUANTIZE_LOOPS_H

#if __ARM_FEATURE_MVE & 2

/* Helium cannot divide. A product with the reciprocal, corrected twice by its exact remainder, is the correctly rounded
 * quotient (Markstein's theorem), so long as nothing underflows. */
static int quantize_bytes(const ap_quantize_params *p, const float *in, uint8_t *out) {
  if (!(p->scale > 0x1p-60f && p->scale < 0x1p60f)) return 0;
  const float constants[4] = {p->low * p->scale, p->high * p->scale, -p->scale, 1 / p->scale};
  __asm__ volatile(
      "ldm %[constants], {r8, r10-r12}\n"
      "vdup.32 q2, r8\n"
      "vdup.32 q3, r10\n"
      "dlstp.32 lr, %[count]\n"
      "1: vldrw.u32 q0, [%[in]], #16\n"
      "vmaxnm.f32 q0, q0, q2\n"
      "vminnm.f32 q0, q0, q3\n"
      "vmul.f32 q1, q0, r12\n"
      "vmov q4, q0\n"
      "vfma.f32 q4, q1, r11\n"
      "vfma.f32 q1, q4, r12\n"
      "vfma.f32 q0, q1, r11\n"
      "vfma.f32 q1, q0, r12\n"
      "vcvta.s32.f32 q1, q1\n"
      "vadd.i32 q1, q1, %[zero_point]\n"
      "vstrb.32 q1, [%[out]], #4\n"
      "letp lr, 1b"
      : [in] "+&r"(in), [out] "+&l"(out)
      : [constants] "r"(constants), [count] "r"(p->count), [zero_point] "r"(p->zero_point)
      : "r8", "r10", "r11", "r12", "lr", "q0", "q1", "q2", "q3", "q4", "memory");
  return 1;
}

#else
#define quantize_bytes(p, in, out) 0
#endif

#endif
