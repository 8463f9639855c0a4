/* A line's shares as bytes, with Helium. */
#ifndef AP_SOFTMAX_LOOPS_H
#define AP_SOFTMAX_LOOPS_H

static inline void store_bytes(shares s, const uint8_t *in, int32_t depth, uint8_t *out) {
  __asm__ volatile(
      "ldm %[shares], {r5, r8, r10-r12}\n"
      "vdup.32 q2, r8\n"
      "rsb r11, r11, #0\n"
      "dlstp.32 lr, %[depth]\n"
      "1: vldrb.u32 q0, [%[in]], #4\n"
      "vsub.i8 q0, q2, q0\n"
      "vldrw.u32 q1, [r5, q0, uxtw #2]\n"
      "vqrdmulh.s32 q1, q1, r10\n"
      "vrshl.u32 q1, r11\n"
      "vqmovnb.u16 q1, q1\n"
      "vadd.i32 q1, q1, r12\n"
      "vstrb.32 q1, [%[out]], #4\n"
      "letp lr, 1b"
      : [in] "+&l"(in), [out] "+&l"(out)
      : [shares] "r"(&s), [depth] "r"(depth)
      : "r5", "r8", "r10", "r11", "r12", "lr", "q0", "q1", "q2", "memory");
}

#endif
