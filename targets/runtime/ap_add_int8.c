#include "ap_add_int8.h"

#include "ap_packed.h"

#if !AP_CPU_CORTEX_M55
/* The terms may wrap; their sum does not. */
static inline int8_t on_plane(int32_t a, uint32_t slope_a, int32_t b, uint32_t slope_b, uint32_t offset) {
#if AP_CPU_CORTEX_M4
  __asm__("mla %0, %0, %1, %4\n mla %0, %2, %3, %0\n ssat %0, #8, %0, asr #22"
          : "+&r"(a)
          : "r"(slope_a), "r"(b), "r"(slope_b), "r"(offset));
  return (int8_t)a;
#else
  return ap_saturate_int8((int32_t)((uint32_t)a * slope_a + offset + (uint32_t)b * slope_b) >> 22);
#endif
}
#endif

/* Where one input stands still, it joins the offset, and the other is read twice. */
static int add(const void *params, const void *first, const void *second, const void *unused, void *to) {
  const ap_add_int8_params *p = params;
  const int8_t *a = first, *b = second;
  int8_t *out = to;
  uint32_t slope_a = (uint32_t)p->slope[0], slope_b = (uint32_t)p->slope[1], offset = (uint32_t)p->offset;
  (void)unused;
  if (!p->walk.input[0].step) offset += (uint32_t)*a * slope_a, slope_a = 0, a = b;
  if (!p->walk.input[1].step) offset += (uint32_t)*b * slope_b, slope_b = 0, b = a;
#if AP_CPU_CORTEX_M55
  __asm__ volatile(
      "vdup.32 q2, %[slope_a]\n"
      "dlstp.32 lr, %[count]\n"
      "1: vldrb.s32 q0, [%[a]], #4\n"
      "vmlas.s32 q0, q2, %[offset]\n"
      "vldrb.s32 q1, [%[b]], #4\n"
      "vmla.s32 q0, q1, %[slope_b]\n"
      "vshr.s32 q0, q0, #22\n" /* not VQSHRNB, which some GNU assemblers encode as its rounding twin */
      "vqmovnb.s16 q0, q0\n"
      "vstrb.32 q0, [%[out]], #4\n"
      "letp lr, 1b"
      : [a] "+&l"(a), [b] "+&l"(b), [out] "+&l"(out)
      : [count] "r"(p->walk.count), [slope_a] "r"(slope_a), [slope_b] "r"(slope_b), [offset] "r"(offset)
      : "lr", "q0", "q1", "q2", "memory");
#else
  int8_t *end = out + p->walk.count;
  for (int8_t *fours = out + (p->walk.count & ~3); out != fours; a += 4, b += 4, out += 4) {
    out[0] = on_plane(a[0], slope_a, b[0], slope_b, offset);
    out[1] = on_plane(a[1], slope_a, b[1], slope_b, offset);
    out[2] = on_plane(a[2], slope_a, b[2], slope_b, offset);
    out[3] = on_plane(a[3], slope_a, b[3], slope_b, offset);
  }
  while (out != end) *out++ = on_plane(*a++, slope_a, *b++, slope_b, offset);
#endif
  return 0;
}

int ap_add_int8(const ap_call *call) { return ap_broadcast_spans(call, add); }
