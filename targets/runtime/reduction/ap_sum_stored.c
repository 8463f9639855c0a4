#include "ap_sum_stored.h"

#include "ap_element.h"

static void sum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_sum_stored_params *p = call->params;
  const int32_t lanes = p->walk.lanes, span = p->walk.slices * lanes, type = p->type;
  uint32_t *sums = call->scratch;
  for (int32_t lane = 0; lane < lanes; lane++) {
    uint32_t total = part ? sums[lane] : 0;
    int32_t at = span;
    if (type == AP_TYPE_INT16) {
      do total += (uint32_t)((const int16_t *)in + lane)[at -= lanes];
      while (at);
    } else {
      do total += ((const uint8_t *)in + lane)[at -= lanes];
      while (at);
    }
    if (out) {
      ap_store(type, out, lane, ap_finish_sum(&p->finish, total));
    } else {
      sums[lane] = total;
    }
  }
}

int ap_sum_stored(const ap_call *call) { return ap_reduce_groups(call, sum); }
