/* Sums of int8 values by lane, in 16 bits: the inner loop of average pools, MEAN and SUM. */
#ifndef AP_LANE_SUMS_H
#define AP_LANE_SUMS_H

#include "ap_lanes.h"

enum { AP_SUM_LANES = 64, AP_NARROW_TERMS = 256 };

/* Adds the first `count` lanes to `sums`, or to nothing if it `starts`. No sum may pass AP_NARROW_TERMS terms. */
void ap_sum_lanes(const ap_lanes *lanes, int32_t count, int starts, int16_t *sums);

#endif
