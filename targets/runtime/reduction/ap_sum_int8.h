/* Int8 MEAN, SUM and global average pool. */
#ifndef AP_SUM_INT8_H
#define AP_SUM_INT8_H

#include "ap_reduction.h"
#include "ap_sum_finish.h"

typedef struct {
  ap_reduction walk;
  ap_sum_finish finish;
} ap_sum_int8_params;

/* For at most 256 terms. Its accumulators are 16 bits wide. */
int ap_sum_int8(const ap_call *call);

#endif
