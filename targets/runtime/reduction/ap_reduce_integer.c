#include "ap_reduce_integer.h"

#include "ap_element.h"
#include "ap_operation.h"

static inline int32_t combined(int32_t operation, int32_t a, int32_t b) {
  if (operation == AP_OPERATION_MAXIMUM) return a > b ? a : b;
  if (operation == AP_OPERATION_MINIMUM) return a < b ? a : b;
  return (int32_t)(operation == AP_OPERATION_ADD ? (uint32_t)a + (uint32_t)b : (uint32_t)a * (uint32_t)b);
}

static void reduce(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_reduce_integer_params p = *(const ap_reduce_integer_params *)call->params;
  const int32_t lanes = p.walk.lanes, span = p.walk.slices * lanes;
  for (int32_t lane = 0; lane < lanes; lane++) {
    int32_t value = ap_load(p.type, part ? call->scratch : in, lane);
    for (int32_t at = part ? lane : lane + lanes; at < span; at += lanes) {
      value = combined(p.operation, value, ap_load(p.type, in, at));
    }
    ap_store(p.type, out ? out : call->scratch, lane, out ? ap_clamp(value / p.divisor, p.low, p.high) : value);
  }
}

int ap_reduce_integer(const ap_call *call) { return ap_reduce_groups(call, reduce); }
