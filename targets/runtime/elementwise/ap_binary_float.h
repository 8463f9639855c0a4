/* Arithmetic on floats that needs no C library. */
#ifndef AP_BINARY_FLOAT_H
#define AP_BINARY_FLOAT_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  int32_t operation;
  float low, high; /* for ADD, SUB, MUL and DIV */
} ap_binary_float_params;

int ap_binary_float(const ap_call *call);

#endif
