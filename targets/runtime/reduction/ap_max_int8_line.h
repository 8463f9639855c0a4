/* Int8 REDUCE_MAX of neighbouring values: a reduction with one lane. Its accumulator is a byte. */
#ifndef AP_MAX_INT8_LINE_H
#define AP_MAX_INT8_LINE_H

#include "ap_reduction.h"

typedef struct {
  ap_reduction walk;
  int32_t low, high;
} ap_max_int8_line_params;

int ap_max_int8_line(const ap_call *call);

#endif
