/* A quantised input on its way to a scale that it shares with another. */
#ifndef AP_ADDEND_H
#define AP_ADDEND_H

#include "ap_element.h"

typedef struct {
  int32_t type, zero_point, left_shift, multiplier;
  int32_t shift; /* 0 or less */
} ap_addend;

static inline int32_t ap_addend_at(const ap_addend *addend, const void *data, int32_t i) {
  uint32_t widened = (uint32_t)(ap_load(addend->type, data, i) - addend->zero_point) << addend->left_shift;
  return ap_rounding_shift(ap_doubling_high_mul((int32_t)widened, addend->multiplier), -addend->shift);
}

#endif
