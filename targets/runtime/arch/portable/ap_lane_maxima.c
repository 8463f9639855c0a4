#include "ap_lane_maxima.h"

#include "ap_packed.h"

#include "ap_lane_maxima_block.h"

/* The last block may repeat lanes of the one before it. */
void ap_max_lanes(const ap_lanes *lanes, int32_t count, int32_t low, int8_t *out) {
  const ap_lanes own = *lanes;
  if (count >= BLOCK) {
    for (int32_t lane = 0; lane < count; lane += BLOCK) {
      if (lane > count - BLOCK) lane = count - BLOCK;
      max_block(&own, lane, low, out + lane);
    }
    return;
  }
  for (int32_t lane = 0; lane < count; lane++) {
    int32_t largest = low;
    AP_EACH_PIXEL(own, lane, largest = *in > largest ? *in : largest);
    out[lane] = (int8_t)largest;
  }
}
