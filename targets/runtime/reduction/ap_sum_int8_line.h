/* Int8 MEAN and SUM of neighbouring values: there is one lane. Its accumulator is 32 bits wide. */
#ifndef AP_SUM_INT8_LINE_H
#define AP_SUM_INT8_LINE_H

#include "ap_reduction.h"
#include "ap_sum_finish.h"

typedef struct {
  ap_reduction walk;
  ap_sum_finish finish;
} ap_sum_int8_line_params;

int ap_sum_int8_line(const ap_call *call);

#endif
