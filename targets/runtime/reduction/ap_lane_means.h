/* The last step of an int8 average pool. */
#ifndef AP_LANE_MEANS_H
#define AP_LANE_MEANS_H

#include <stdint.h>

/* Stores sums / terms, with halves rounded away from zero, clamped. There are at most 256 terms. */
void ap_mean_lanes(int8_t *out, const int16_t *sums, int32_t lanes, int32_t terms, int32_t low, int32_t high);

#endif
