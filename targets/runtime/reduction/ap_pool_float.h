/* Average and maximum pools on floats. */
#ifndef AP_POOL_FLOAT_H
#define AP_POOL_FLOAT_H

#include "ap_pool.h"

typedef struct {
  ap_window window;
  float low, high;
} ap_pool_float_params;

typedef ap_pool_float_params ap_average_pool_float_params;
typedef ap_pool_float_params ap_max_pool_float_params;

int ap_average_pool_float(const ap_call *call);
int ap_max_pool_float(const ap_call *call);

/* Runs `step` for each `x` of one channel of a patch, in order. */
#define AP_EACH_FLOAT(patch, lane, channels, step)                                           \
  for (int32_t row = 0; row < (patch)->rows; row++) {                                        \
    const float *in = (const float *)(const void *)((patch)->corner + (patch)->row_offsets[row]) + (lane); \
    for (int32_t at = 0, end = (patch)->columns * (channels); at != end; at += (channels)) { \
      const float x = in[at];                                                                \
      step;                                                                                  \
    }                                                                                        \
  }

#endif
