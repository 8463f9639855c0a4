#include "ap_prelu_int8.h"

static int prelu(const void *params, const void *first, const void *second, const void *image, void *result) {
  const ap_prelu_int8_params *p = params;
  const int8_t *in = first, *slope = second, *const above = (const int8_t *)image + p->above;
  const int32_t zero = p->zero_point[0], slope_zero = p->zero_point[1], slope_step = p->walk.input[1].step;
  const ap_narrowing below = p->below;
  int8_t *out = result;
  for (const int8_t *const end = in + p->walk.count; in != end; slope += slope_step) {
    const int32_t x = *in++ - zero;
    *out++ = x >= 0 ? above[x] : ap_narrow(below, 2 * x * (*slope - slope_zero));
  }
  return 0;
}

int ap_prelu_int8(const ap_call *call) { return ap_broadcast_spans(call, prelu); }
