/* Int8 REDUCE_MAX and global maximum pool. Its accumulators are bytes. */
#ifndef AP_MAX_INT8_H
#define AP_MAX_INT8_H

#include "ap_reduction.h"

typedef struct {
  ap_reduction walk;
  int32_t low, high;
} ap_max_int8_params;

int ap_max_int8(const ap_call *call);

#endif
