/* SQRT on int16, by way of floats and rounded down. A negative input gives 0. */
#ifndef AP_SQRT16_H
#define AP_SQRT16_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  float in_scale, out_scale;
} ap_sqrt16_params;

int ap_sqrt16(const ap_call *call);

#endif
