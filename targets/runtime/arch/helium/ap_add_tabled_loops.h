/* A span of a tabled sum, with Helium. */
#ifndef AP_ADD_TABLED_LOOPS_H
#define AP_ADD_TABLED_LOOPS_H

#include "ap_narrowing_loop.h"

#define LOOP(square)                                                                                 \
  __asm__ volatile("ldm %[operands], {r0-r3, r8, r10}\n"                                             \
                   "vdup.32 q3, r8\n"                                                                \
                   "vdup.32 q4, r10\n" AP_NARROWING_LOOP_START                                       \
                   "vldrb.u32 q1, [r1], #4\n"                                                        \
                   "vand q1, q1, q4\n"                                                               \
                   "vldrw.u32 q0, [r2, q1, uxtw #2]\n"                                               \
                   "vadd.i32 q0, q0, q3\n"                                                           \
                   "vldrb.s32 q1, [r0], #4\n"                                                        \
                   "vmla.s32 q0, q1, r3\n" square AP_NARROWING_LOOP_END                              \
                   : [out] "+&l"(out)                                                                \
                   : [count] "r"(p->walk.count), [narrowing] "r"(&p->narrowing), [operands] "r"(&in) \
                   : "r0", "r1", "r2", "r3", "q3", "q4", AP_NARROWING_CLOBBERS)

static inline void combine(const ap_add_tabled_params *p, operands in, int8_t *out) {
  if (p->squares) {
    LOOP("vmul.i32 q0, q0, q0\n");
  } else {
    LOOP("");
  }
}

#endif
