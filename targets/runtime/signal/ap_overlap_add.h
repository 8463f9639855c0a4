/* SignalOverlapAdd: sums frames that start `step` apart. The state is each lane's `size - step` unfinished sums. */
#ifndef AP_OVERLAP_ADD_H
#define AP_OVERLAP_ADD_H

#include "ap_runtime.h"

typedef struct {
  int32_t lanes, frames, size, step, is_float;
} ap_overlap_add_params;

int ap_overlap_add(const ap_call *call);

#endif
