/* The largest int8 values by lane: the inner loop of maximum pools and REDUCE_MAX. */
#ifndef AP_LANE_MAXIMA_H
#define AP_LANE_MAXIMA_H

#include "ap_lanes.h"

/* Stores those of the first `count` lanes, but none below `low`. `out` must lie clear of what is read. */
void ap_max_lanes(const ap_lanes *lanes, int32_t count, int32_t low, int8_t *out);

static inline void ap_limit_lanes(int8_t *values, int32_t count, int32_t high) {
  if (high == INT8_MAX) return;
  for (int32_t lane = 0; lane < count; lane++) values[lane] = (int8_t)(values[lane] < high ? values[lane] : high);
}

#endif
