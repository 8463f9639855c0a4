/* The start of `blend_int8`: blends channels four at a time, and moves its pointers past them. */
#ifndef AP_RESIZE_FIXED_LOOPS_H
#define AP_RESIZE_FIXED_LOOPS_H

#include <arm_mve.h>

#define AP_BLEND_FOURS()                                                                \
  for (; channels >= 4; channels -= 4, out += 4, a += 4, b += 4, c += 4, d += 4) {      \
    int32x4_t sum = vmlaq_n_s32(vmulq_n_s32(vldrbq_s32(a), of_a), vldrbq_s32(b), of_b); \
    sum = vmlaq_n_s32(vmlaq_n_s32(sum, vldrbq_s32(c), of_c), vldrbq_s32(d), of_d);      \
    vstrbq_s32(out, vrshrq_n_s32(vaddq_s32(sum, vshrq_n_s32(sum, 31)), 20));            \
  }

#endif
