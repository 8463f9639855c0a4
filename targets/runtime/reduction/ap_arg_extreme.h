/* ARG_MAX and ARG_MIN. Of equal values the first wins. An accumulator is a value and its index, 32 bits each. */
#ifndef AP_ARG_EXTREME_H
#define AP_ARG_EXTREME_H

#include "ap_reduction.h"

typedef struct {
  ap_reduction walk;
  int32_t type, finds_least;
} ap_arg_extreme_params;

int ap_arg_extreme(const ap_call *call);

#endif
