/* Int8 average pool whose windows hold at most 256 pixels. */
#ifndef AP_AVERAGE_POOL_INT8_H
#define AP_AVERAGE_POOL_INT8_H

#include "ap_pool.h"

typedef struct {
  ap_window window;
  int32_t low, high;
} ap_average_pool_int8_params;

int ap_average_pool_int8(const ap_call *call);

#endif
