#include "ap_sum_int8.h"

#include "ap_lane_means.h"
#include "ap_lane_sums.h"

static void finish_lanes(const ap_sum_finish *shared, const int16_t *sums, int32_t count, int8_t *out) {
  const ap_sum_finish finish = *shared;
  if (finish.divisor) {
    ap_mean_lanes(out, sums, count, finish.divisor, finish.low, finish.high);
  } else {
    for (int32_t i = 0; i < count; i++) out[i] = (int8_t)ap_finish_sum(&finish, (uint32_t)sums[i]);
  }
}

static void sum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_sum_int8_params *p = call->params;
  const ap_distance no_offset = 0;
  const int32_t most = p->walk.parts > 1 ? p->walk.lanes : AP_SUM_LANES;
  int16_t own[AP_SUM_LANES];
  int16_t *sums = p->walk.parts > 1 ? call->scratch : own;
  ap_lanes row = {in, &no_offset, 1, p->walk.slices, p->walk.lanes};
  for (int32_t lane = 0, count; lane < row.stride; lane += count, row.corner += count) {
    count = row.stride - lane < most ? row.stride - lane : most;
    ap_sum_lanes(&row, count, part == 0, sums);
    if (out) finish_lanes(&p->finish, sums, count, (int8_t *)out + lane);
  }
}

int ap_sum_int8(const ap_call *call) { return ap_reduce_groups(call, sum); }
