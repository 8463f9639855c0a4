#include "ap_max_int8_line.h"

#include "ap_max_int8_line_loops.h"

static void maximum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_max_int8_line_params *p = call->params;
  const int32_t best = line_maximum(part ? *(const int8_t *)call->scratch : p->low, in, p->walk.slices);
  *(int8_t *)(out ? out : call->scratch) = (int8_t)(best < p->high ? best : p->high);
}

int ap_max_int8_line(const ap_call *call) { return ap_reduce_groups(call, maximum); }
