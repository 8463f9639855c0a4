#include "ap_average_pool_int8.h"

#include "ap_lane_means.h"
#include "ap_lane_sums.h"

static void average(const void *params, const ap_pool_patch *patch, void *out) {
  const ap_average_pool_int8_params *p = params;
  const int32_t channels = p->window.channels;
  int16_t sums[AP_SUM_LANES];
  for (int32_t lane = 0; lane < channels; lane += AP_SUM_LANES) {
    const int32_t count = channels - lane < AP_SUM_LANES ? channels - lane : AP_SUM_LANES;
    const int8_t *corner = (const int8_t *)patch->corner + lane;
    for (int32_t row = 0; row < patch->rows; row++) {
      ap_sum_lanes(sums, row == 0, corner + patch->row_offsets[row], count, patch->columns, channels);
    }
    ap_mean_lanes((int8_t *)out + lane, sums, count, patch->rows * patch->columns, p->low, p->high);
  }
}

int ap_average_pool_int8(const ap_call *call) { return ap_pool_pixels(call, 1, average); }
