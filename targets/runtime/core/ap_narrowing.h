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

#endif
