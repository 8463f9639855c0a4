#include "ap_sum_int8_wide.h"

#include "ap_lane_sums.h"

enum { LANES = 32 };

static void sum(const ap_call *call, const void *from, int32_t part, void *to) {
  const ap_sum_int8_wide_params *p = call->params;
  const int32_t lanes = p->walk.lanes, slices = p->walk.slices;
  int16_t narrow[LANES];
  uint32_t own[LANES];
  for (int32_t lane = 0; lane < lanes; lane += LANES) {
    const int32_t count = lanes - lane < LANES ? lanes - lane : LANES;
    uint32_t *sums = p->walk.parts > 1 ? (uint32_t *)call->scratch + lane : own;
    if (part == 0) ap_fill_bytes(sums, 0, (size_t)count * sizeof *sums);
    for (int32_t slice = 0; slice < slices; slice += AP_NARROW_TERMS) {
      int32_t terms = slices - slice < AP_NARROW_TERMS ? slices - slice : AP_NARROW_TERMS;
      ap_sum_lanes(narrow, 1, (const int8_t *)from + slice * lanes + lane, count, terms, lanes);
      for (int32_t i = 0; i < count; i++) sums[i] += (uint32_t)narrow[i];
    }
    if (!to) continue;
    for (int32_t i = 0; i < count; i++) ((int8_t *)to)[lane + i] = (int8_t)ap_finish_sum(&p->finish, sums[i]);
  }
}

int ap_sum_int8_wide(const ap_call *call) { return ap_reduce_groups(call, sum); }
