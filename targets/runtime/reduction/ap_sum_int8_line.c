#include "ap_sum_int8_line.h"

#include "ap_packed.h"

#include "ap_sum_int8_line_loops.h"

static void sum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_sum_int8_line_params *p = call->params;
  uint32_t *carried = call->scratch;
  const uint32_t total = add_line(part ? *carried : 0, in, p->walk.slices);
  if (out) {
    *(int8_t *)out = (int8_t)ap_finish_sum(&p->finish, total);
  } else {
    *carried = total;
  }
}

int ap_sum_int8_line(const ap_call *call) { return ap_reduce_groups(call, sum); }
