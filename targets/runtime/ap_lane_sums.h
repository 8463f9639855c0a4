/* Sums of int8 values by lane, in 16 bits: the inner loop of average pools, MEAN and SUM. */
#ifndef AP_LANE_SUMS_H
#define AP_LANE_SUMS_H

#include <stdint.h>

enum { AP_SUM_LANES = 64, AP_NARROW_TERMS = 256 };

/* Adds `slices` runs of `lanes` values, `stride` apart, to `sums`, or to nothing if it `starts`. No sum may pass
 * AP_NARROW_TERMS terms in all. */
void ap_sum_lanes(int16_t *sums, int starts, const int8_t *in, int32_t lanes, int32_t slices, int32_t stride);

#endif
