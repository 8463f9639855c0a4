/* Int8 MEAN, SUM and global average pool of any number of terms. Its accumulators are 32 bits wide. */
#ifndef AP_SUM_INT8_WIDE_H
#define AP_SUM_INT8_WIDE_H

#include "ap_reduction.h"
#include "ap_sum_finish.h"

typedef struct {
  ap_reduction walk;
  ap_sum_finish finish;
} ap_sum_int8_wide_params;

int ap_sum_int8_wide(const ap_call *call);

#endif
