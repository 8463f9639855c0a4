/* Int8 maximum pool. */
#ifndef AP_MAX_POOL_INT8_H
#define AP_MAX_POOL_INT8_H

#include "ap_pool.h"

typedef struct {
  ap_window window;
  int32_t low, high;
} ap_max_pool_int8_params;

int ap_max_pool_int8(const ap_call *call);

#endif
