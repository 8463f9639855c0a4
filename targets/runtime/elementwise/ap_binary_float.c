#include "ap_binary_float.h"

#include "ap_element.h"
#include "ap_operation.h"

#define EACH(result)                               \
  for (; out != end; a += step_a, b += step_b) {   \
    const float x = *a, y = *b;                    \
    *out++ = (result);                             \
  }                                                \
  return 0

static int combine(const void *params, const void *first, const void *second, const void *unused, void *to) {
  const ap_binary_float_params *p = params;
  const int32_t step_a = p->walk.input[0].step, step_b = p->walk.input[1].step;
  const float *a = first, *b = second, low = p->low, high = p->high;
  float *out = to, *end = out + p->walk.count;
  (void)unused;
  switch (p->operation) {
    case AP_OPERATION_ADD: EACH(ap_clamp_float(x + y, low, high));
    case AP_OPERATION_SUB: EACH(ap_clamp_float(x - y, low, high));
    case AP_OPERATION_MUL: EACH(ap_clamp_float(x * y, low, high));
    case AP_OPERATION_DIV: EACH(ap_clamp_float(x / y, low, high));
    case AP_OPERATION_SQUARED_DIFFERENCE: EACH((x - y) * (x - y));
    case AP_OPERATION_MAXIMUM: EACH(x > y ? x : y);
    case AP_OPERATION_MINIMUM: EACH(x < y ? x : y);
    default: EACH(x >= 0 ? x : x * y);
  }
}

int ap_binary_float(const ap_call *call) { return ap_broadcast_spans(call, combine); }
