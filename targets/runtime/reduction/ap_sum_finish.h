/* From a sum of stored values to an output: a pool's rounded division, or the rescaling of MEAN and SUM. */
#ifndef AP_SUM_FINISH_H
#define AP_SUM_FINISH_H

#include "ap_fixed_point.h"

typedef struct {
  int32_t divisor; /* 0 to rescale instead */
  uint32_t offset; /* takes the input's zero points out of the sum */
  int32_t multiplier, shift, zero_point;
  int32_t low, high;
} ap_sum_finish;

/* With halves rounded away from zero. */
static inline int32_t ap_rounding_divide(int32_t sum, int32_t divisor) {
  const uint32_t magnitude = sum < 0 ? -(uint32_t)sum : (uint32_t)sum;
  const int32_t quotient = (int32_t)((magnitude + (uint32_t)divisor / 2) / (uint32_t)divisor);
  return sum < 0 ? -quotient : quotient;
}

static inline int32_t ap_finish_sum(const ap_sum_finish *finish, uint32_t sum) {
  int32_t scaled = finish->divisor ? ap_rounding_divide((int32_t)sum, finish->divisor)
                                   : ap_rescale((int32_t)(sum + finish->offset), finish->multiplier, finish->shift);
  return ap_clamp(scaled, finish->low - finish->zero_point, finish->high - finish->zero_point) + finish->zero_point;
}

#endif
