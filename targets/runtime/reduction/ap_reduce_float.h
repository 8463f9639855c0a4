/* The sum, product, largest or least of floats, taken in order, then divided and clamped. */
#ifndef AP_REDUCE_FLOAT_H
#define AP_REDUCE_FLOAT_H

#include "ap_reduction.h"

typedef struct {
  ap_reduction walk;
  int32_t operation;
  float divisor, low, high;
} ap_reduce_float_params;

int ap_reduce_float(const ap_call *call);

#endif
