/* The maximum of a line, with Helium. */
#ifndef AP_MAX_INT8_LINE_LOOPS_H
#define AP_MAX_INT8_LINE_LOOPS_H

static inline int32_t line_maximum(int32_t best, const int8_t *in, int32_t count) {
  __asm__(
      "dlstp.8 lr, %[count]\n"
      "1: vldrb.u8 q0, [%[in]], #16\n"
      "vmaxv.s8 %[best], q0\n"
      "letp lr, 1b"
      : [best] "+&r"(best), [in] "+&r"(in)
      : [count] "r"(count)
      : "lr", "q0", "memory");
  return best;
}

#endif
