/* A filter's memory, with Helium. */
#ifndef AP_SVDF_LOOPS_H
#define AP_SVDF_LOOPS_H

#define AP_REMEMBER(name, type, bits, letter)                                                                    \
  static inline uint32_t name(type *memory, const type *weights, int32_t count, type newest) {                   \
    type *const last = memory + count - 1;                                                                       \
    const type *older = memory + 1;                                                                              \
    uint32_t sum = (uint32_t)(newest * weights[count - 1]);                                                      \
    __asm__ volatile("wlstp." #bits " lr, %[count], 2f\n"                                                        \
                     "1: vldr" letter "." #bits " q0, [%[older]], #16\n"                                         \
                     "vldr" letter "." #bits " q1, [%[weights]], #16\n"                                          \
                     "vstr" letter "." #bits " q0, [%[memory]], #16\n"                                           \
                     "vmlava.s" #bits " %[sum], q0, q1\n letp lr, 1b\n 2:"                                       \
                     : [sum] "+&Te"(sum), [older] "+&r"(older), [weights] "+&r"(weights), [memory] "+&r"(memory) \
                     : [count] "r"(count - 1)                                                                    \
                     : "lr", "q0", "q1", "memory");                                                              \
    *last = newest;                                                                                              \
    return sum;                                                                                                  \
  }

AP_REMEMBER(remember_8, int8_t, 8, "b")
AP_REMEMBER(remember_16, int16_t, 16, "h")

#endif
