/* The sum of a line, with Helium. */
#ifndef AP_SUM_INT8_LINE_LOOPS_H
#define AP_SUM_INT8_LINE_LOOPS_H

static inline uint32_t add_line(uint32_t total, const int8_t *in, int32_t count) {
  __asm__(
      "mov r12, %[total]\n"
      "dlstp.8 lr, %[count]\n"
      "1: vldrb.u8 q0, [%[in]], #16\n"
      "vaddva.s8 r12, q0\n"
      "letp lr, 1b\n"
      "mov %[total], r12"
      : [total] "+&r"(total), [in] "+&r"(in)
      : [count] "r"(count)
      : "r12", "lr", "q0", "memory");
  return total;
}

#endif
