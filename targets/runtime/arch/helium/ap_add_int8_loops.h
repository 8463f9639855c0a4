/* A span of int8 sums, with Helium. */
#ifndef AP_ADD_INT8_LOOPS_H
#define AP_ADD_INT8_LOOPS_H

static inline void add_span(const int8_t *a, uint32_t slope_a, const int8_t *b, uint32_t slope_b, uint32_t offset,
                            int32_t count, int8_t *out) {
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
      : [count] "r"(count), [slope_a] "r"(slope_a), [slope_b] "r"(slope_b), [offset] "r"(offset)
      : "lr", "q0", "q1", "q2", "memory");
}

#endif
