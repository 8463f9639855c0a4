#include "ap_sum_int8_wide.h"

#include "ap_lane_sums.h"

enum { CHUNK = 32 };

static void sum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_sum_int8_wide_params *p = call->params;
  const ap_distance no_offset = 0;
  const int32_t lanes = p->walk.lanes, slices = p->walk.slices;
  int16_t narrow[CHUNK];
  uint32_t own[CHUNK];
  for (int32_t lane = 0; lane < lanes; lane += CHUNK) {
    const int32_t count = lanes - lane < CHUNK ? lanes - lane : CHUNK;
    uint32_t *sums = p->walk.parts > 1 ? (uint32_t *)call->scratch + lane : own;
    if (part == 0) ap_fill_bytes(sums, 0, (size_t)count * sizeof *sums);
    for (int32_t slice = 0; slice < slices; slice += AP_NARROW_TERMS) {
      const int32_t terms = slices - slice < AP_NARROW_TERMS ? slices - slice : AP_NARROW_TERMS;
      const ap_lanes row = {(const uint8_t *)in + slice * lanes + lane, &no_offset, 1, terms, lanes};
      ap_sum_lanes(&row, count, 1, narrow);
      for (int32_t i = 0; i < count; i++) sums[i] += (uint32_t)narrow[i];
    }
    if (!out) continue;
    for (int32_t i = 0; i < count; i++) ((int8_t *)out)[lane + i] = (int8_t)ap_finish_sum(&p->finish, sums[i]);
  }
}

int ap_sum_int8_wide(const ap_call *call) { return ap_reduce_groups(call, sum); }
