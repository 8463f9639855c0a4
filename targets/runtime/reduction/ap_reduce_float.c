#include "ap_reduce_float.h"

#include "ap_element.h"
#include "ap_operation.h"

static inline float combined(int32_t operation, float value, const float *in, int32_t at, int32_t end, int32_t step) {
  if (operation == AP_OPERATION_ADD) {
    for (; at != end; at += step) value += in[at];
  } else if (operation == AP_OPERATION_MAXIMUM) {
    for (; at != end; at += step) value = in[at] > value ? in[at] : value;
  } else if (operation == AP_OPERATION_MINIMUM) {
    for (; at != end; at += step) value = in[at] < value ? in[at] : value;
  } else {
    for (; at != end; at += step) value *= in[at];
  }
  return value;
}

static void reduce(const ap_call *call, const void *from, int32_t part, void *to) {
  const ap_reduce_float_params p = *(const ap_reduce_float_params *)call->params;
  const int32_t lanes = p.walk.lanes, span = p.walk.slices * lanes;
  const float *in = from;
  float *carried = call->scratch, *out = to;
  const float *first = part ? carried : in;
  for (int32_t lane = 0; lane < lanes; lane++) {
    float value = combined(p.operation, first[lane], in + lane, part ? 0 : lanes, span, lanes);
    if (out) {
      out[lane] = ap_clamp_float(value / p.divisor, p.low, p.high);
    } else {
      carried[lane] = value;
    }
  }
}

int ap_reduce_float(const ap_call *call) { return ap_reduce_groups(call, reduce); }
