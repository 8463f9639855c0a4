#include "ap_average_pool_int8.h"

#include "ap_lane_means.h"
#include "ap_lane_sums.h"

static void average(const void *params, const ap_lanes *patch, void *to) {
  const ap_average_pool_int8_params *p = params;
  ap_lanes lanes = *patch;
  int16_t sums[AP_SUM_LANES];
  int8_t *out = to;
  for (int32_t left = lanes.stride, count; left > 0; left -= count, lanes.corner += count, out += count) {
    count = left < AP_SUM_LANES ? left : AP_SUM_LANES;
    ap_sum_lanes(&lanes, count, 1, sums);
    ap_mean_lanes(out, sums, count, lanes.rows * lanes.columns, p->low, p->high);
  }
}

int ap_average_pool_int8(const ap_call *call) { return ap_pool_pixels(call, 1, average); }
