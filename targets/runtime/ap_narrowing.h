/* A 32-bit value rescaled to any int8 one, with both roundings and the zero point in few instructions. */
#ifndef AP_NARROWING_H
#define AP_NARROWING_H

#include "ap_packed.h"

typedef struct {
  int32_t multiplier;
  int32_t offset;      /* the zero point and a half, before the right shift */
  int32_t right_shift; /* 1 to 22 */
} ap_narrowing;

static inline int8_t ap_narrow(ap_narrowing narrowing, int32_t twice_value) {
  int32_t high = ap_high_word(twice_value, narrowing.multiplier);
  return ap_saturate_int8((high + (high >> 31) + narrowing.offset) >> narrowing.right_shift);
}

/* The same in a Helium loop over `%[count]` lanes. The start loads `%[narrowing]`; the end takes q0 to `%[out]`. */
#define AP_NARROWING_LOOP_START     \
  "ldm %[narrowing], {r8-r10}\n"    \
  "rsb r10, r10, #0\n"              \
  "vdup.32 q2, r10\n"               \
  "dlstp.32 lr, %[count]\n"         \
  "1:\n"
#define AP_NARROWING_LOOP_END       \
  "vqrdmulh.s32 q0, q0, r8\n"       \
  "vshr.s32 q1, q0, #31\n"          \
  "vadd.i32 q0, q0, r9\n"           \
  "vadd.i32 q0, q0, q1\n"           \
  "vshl.s32 q0, q0, q2\n"           \
  "vqmovnb.s32 q0, q0\n"            \
  "vqmovnb.s16 q0, q0\n"            \
  "vstrb.32 q0, [%[out]], #4\n"     \
  "letp lr, 1b"
#define AP_NARROWING_CLOBBERS "r8", "r9", "r10", "lr", "q0", "q1", "q2", "memory"

#endif
