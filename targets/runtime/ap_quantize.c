#include "ap_quantize.h"

#include "ap_config.h"

/* It doubles first: Clang 14 miscompiles a doubling that is then converted, once it has vectorised it for Helium. */
static inline int32_t quantized(const ap_quantize_params *p, float real) {
  const float low = 2 * p->low, high = 2 * p->high;
  float doubled = 2 * real / p->scale;
  doubled = doubled > low ? doubled : low;
  const int32_t halves = (int32_t)(doubled < high ? doubled : high);
  return ((halves + 1 + (halves >> 31)) >> 1) + p->zero_point;
}

#if AP_CPU_CORTEX_M55 && (__ARM_FEATURE_MVE & 2)

/* Helium cannot divide. A product with the reciprocal, corrected twice by its exact remainder, is the correctly rounded
 * quotient (Markstein's theorem), so long as nothing underflows. */
static int quantize_bytes(const ap_quantize_params *p, const float *in, uint8_t *out) {
  if (!(p->scale > 0x1p-60f && p->scale < 0x1p60f)) return 0;
  const float constants[4] = {p->low * p->scale, p->high * p->scale, -p->scale, 1 / p->scale};
  __asm__ volatile(
      "ldm %[constants], {r8-r11}\n"
      "vdup.32 q2, r8\n"
      "vdup.32 q3, r9\n"
      "dlstp.32 lr, %[count]\n"
      "1: vldrw.u32 q0, [%[in]], #16\n"
      "vmaxnm.f32 q0, q0, q2\n"
      "vminnm.f32 q0, q0, q3\n"
      "vmul.f32 q1, q0, r11\n"
      "vmov q4, q0\n"
      "vfma.f32 q4, q1, r10\n"
      "vfma.f32 q1, q4, r11\n"
      "vfma.f32 q0, q1, r10\n"
      "vfma.f32 q1, q0, r11\n"
      "vcvta.s32.f32 q1, q1\n"
      "vadd.i32 q1, q1, %[zero_point]\n"
      "vstrb.32 q1, [%[out]], #4\n"
      "letp lr, 1b"
      : [in] "+&r"(in), [out] "+&l"(out)
      : [constants] "r"(constants), [count] "r"(p->count), [zero_point] "r"(p->zero_point)
      : "r8", "r9", "r10", "r11", "lr", "q0", "q1", "q2", "q3", "q4", "memory");
  return 1;
}

#endif

static void quantize(const ap_call *call, const void *from, void *to) {
  const ap_quantize_params p = *(const ap_quantize_params *)call->params;
  const float *in = from, *end = in + p.count;
  if (p.out_bytes == 1) {
#if AP_CPU_CORTEX_M55 && (__ARM_FEATURE_MVE & 2)
    if (quantize_bytes(&p, in, to)) return;
#endif
    for (uint8_t *out = to; in != end;) *out++ = (uint8_t)quantized(&p, *in++);
  } else {
    for (int16_t *out = to; in != end;) *out++ = (int16_t)quantized(&p, *in++);
  }
}

int ap_quantize(const ap_call *call) { return ap_map_rows(call, quantize); }
