#include "ap_sum_int8.h"

#include "ap_lane_means.h"
#include "ap_lane_sums.h"

static void finish_lanes(const ap_sum_finish *shared, const int16_t *sums, int32_t lanes, int8_t *out) {
  const ap_sum_finish finish = *shared;
  if (finish.divisor) {
    ap_mean_lanes(out, sums, lanes, finish.divisor, finish.low, finish.high);
  } else {
    for (int32_t i = 0; i < lanes; i++) out[i] = (int8_t)ap_finish_sum(&finish, (uint32_t)sums[i]);
  }
}

static void sum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_sum_int8_params *p = call->params;
  const int32_t lanes = p->walk.lanes, most = p->walk.parts > 1 ? lanes : AP_SUM_LANES;
  int16_t own[AP_SUM_LANES];
  int16_t *sums = p->walk.parts > 1 ? call->scratch : own;
  for (int32_t lane = 0; lane < lanes; lane += most) {
    int32_t count = lanes - lane < most ? lanes - lane : most;
    ap_sum_lanes(sums, part == 0, (const int8_t *)in + lane, count, p->walk.slices, lanes);
    if (out) finish_lanes(&p->finish, sums, count, (int8_t *)out + lane);
  }
}

int ap_sum_int8(const ap_call *call) { return ap_reduce_groups(call, sum); }
