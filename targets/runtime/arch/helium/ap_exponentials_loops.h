/* The loops over a line of bytes, with Helium. */
#ifndef AP_EXPONENTIALS_LOOPS_H
#define AP_EXPONENTIALS_LOOPS_H

static inline uint32_t largest_byte(const uint8_t *in, int32_t depth, uint32_t flip) {
  uint32_t largest = 0;
  __asm__(
      "dlstp.8 lr, %[depth]\n"
      "1: vldrb.u8 q0, [%[in]], #16\n"
      "vadd.i8 q0, q0, %[flip]\n"
      "vmaxv.u8 %[largest], q0\n"
      "letp lr, 1b"
      : [largest] "+&r"(largest), [in] "+&r"(in)
      : [depth] "r"(depth), [flip] "r"(flip)
      : "lr", "q0", "memory");
  return largest ^ flip;
}

static inline uint32_t add_terms(uint32_t sum, const uint32_t *table, const uint8_t *in, int32_t count,
                                 uint32_t largest) {
  __asm__(
      "mov r12, %[sum]\n"
      "vdup.32 q2, %[largest]\n"
      "dlstp.32 lr, %[count]\n"
      "1: vldrb.u32 q0, [%[in]], #4\n"
      "vsub.i8 q0, q2, q0\n"
      "vldrw.u32 q1, [%[table], q0, uxtw #2]\n"
      "vrshr.u32 q1, q1, #12\n"
      "vaddva.u32 r12, q1\n"
      "letp lr, 1b\n"
      "mov %[sum], r12"
      : [sum] "+&r"(sum), [in] "+&l"(in)
      : [count] "r"(count), [table] "r"(table), [largest] "r"(largest)
      : "r12", "lr", "q0", "q1", "q2", "memory");
  return sum;
}

#endif
