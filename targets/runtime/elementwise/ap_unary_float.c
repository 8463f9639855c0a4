#include "ap_unary_float.h"

#include "ap_element.h"

#define EACH(result)       \
  while (out != end) {     \
    const float x = *in++; \
    *out++ = (result);     \
  }                        \
  return

static void apply(const ap_call *call, const void *from, void *to) {
  const ap_unary_float_params *p = call->params;
  const float *in = from, low = p->low, high = p->high;
  float *out = to, *end = out + p->count;
  switch (p->operation) {
    case AP_UNARY_CLAMP: EACH(ap_clamp_float(x, low, high));
    case AP_UNARY_LEAKY_RELU: EACH(x > 0 ? x : x * low);
    case AP_UNARY_HARD_SWISH: EACH(x * ap_clamp_float(x + 3, 0, 6) / 6);
    case AP_UNARY_ABS: EACH(x > 0 ? x : 0 - x);
    case AP_UNARY_NEG: EACH(-x);
    default: EACH(x * x);
  }
}

int ap_unary_float(const ap_call *call) { return ap_map_rows(call, apply); }
