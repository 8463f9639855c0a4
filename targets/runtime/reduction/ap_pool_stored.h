/* Average and maximum pools on any quantised type. */
#ifndef AP_POOL_STORED_H
#define AP_POOL_STORED_H

#include "ap_pool.h"

typedef struct {
  ap_window window;
  int32_t kind, type, low, high;
} ap_pool_stored_params;

int ap_pool_stored(const ap_call *call);

#endif
