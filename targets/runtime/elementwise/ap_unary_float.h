/* Functions of one float that need no C library. */
#ifndef AP_UNARY_FLOAT_H
#define AP_UNARY_FLOAT_H

#include "ap_map.h"

enum { AP_UNARY_CLAMP, AP_UNARY_LEAKY_RELU, AP_UNARY_HARD_SWISH, AP_UNARY_ABS, AP_UNARY_NEG, AP_UNARY_SQUARE };

typedef struct {
  int32_t count; /* in a row */
  int32_t operation;
  float low, high; /* `low` is also the leaky slope */
} ap_unary_float_params;

int ap_unary_float(const ap_call *call);

#endif
