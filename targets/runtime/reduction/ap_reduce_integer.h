/* The sum, product, largest or least of integers, in their own type, then divided and clamped. */
#ifndef AP_REDUCE_INTEGER_H
#define AP_REDUCE_INTEGER_H

#include "ap_reduction.h"

typedef struct {
  ap_reduction walk;
  int32_t operation, type;
  int32_t divisor, low, high;
} ap_reduce_integer_params;

int ap_reduce_integer(const ap_call *call);

#endif
