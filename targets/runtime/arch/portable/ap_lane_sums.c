#include "ap_lane_sums.h"

#include "ap_packed.h"

#include "ap_lane_sums_block.h"

void ap_sum_lanes(const ap_lanes *lanes, int32_t count, int starts, int16_t *sums) {
  const ap_lanes own = *lanes;
  int32_t lane = 0;
  for (; lane + BLOCK <= count; lane += BLOCK) sum_block(&own, lane, starts, sums + lane);
  for (; lane < count; lane++) {
    int32_t sum = starts ? 0 : sums[lane];
    AP_EACH_PIXEL(own, lane, sum += *in);
    sums[lane] = (int16_t)sum;
  }
}
