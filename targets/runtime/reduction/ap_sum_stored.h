/* MEAN, SUM and global average pool on uint8 and int16. Its accumulators are 32 bits wide. */
#ifndef AP_SUM_STORED_H
#define AP_SUM_STORED_H

#include "ap_reduction.h"
#include "ap_sum_finish.h"

typedef struct {
  ap_reduction walk;
  int32_t type;
  ap_sum_finish finish;
} ap_sum_stored_params;

int ap_sum_stored(const ap_call *call);

#endif
