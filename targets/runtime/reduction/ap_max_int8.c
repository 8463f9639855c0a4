#include "ap_max_int8.h"

#include "ap_lane_maxima.h"

enum { CHUNK = 64 };

static void maximum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_max_int8_params *p = call->params;
  const ap_distance no_offset = 0;
  int8_t both[2][CHUNK]; /* this part's maxima, and those before it */
  ap_lanes row = {in, &no_offset, 1, p->walk.slices, p->walk.lanes};
  const ap_lanes merged = {(const uint8_t *)both, &no_offset, 1, part ? 2 : 1, CHUNK};
  for (int32_t lane = 0, count; lane < row.stride; lane += count, row.corner += count) {
    int8_t *to = (int8_t *)(out ? out : call->scratch) + lane;
    count = row.stride - lane < CHUNK ? row.stride - lane : CHUNK;
    ap_max_lanes(&row, count, p->low, both[0]);
    if (part) ap_copy_bytes(both[1], (int8_t *)call->scratch + lane, (size_t)count);
    ap_max_lanes(&merged, count, p->low, to);
    if (out) ap_limit_lanes(to, count, p->high);
  }
}

int ap_max_int8(const ap_call *call) { return ap_reduce_groups(call, maximum); }
