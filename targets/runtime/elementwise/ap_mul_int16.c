#include "ap_mul_int16.h"

static int multiply(const void *params, const void *first, const void *second, const void *unused, void *to) {
  const ap_mul_int16_params *p = params;
  const int16_t *a = first, *b = second;
  const int32_t step_a = p->walk.input[0].step, step_b = p->walk.input[1].step;
  const ap_narrowing16 narrowing = p->narrowing;
  (void)unused;
  for (int16_t *out = to, *end = out + p->walk.count; out != end; a += step_a, b += step_b) {
    *out++ = ap_narrow16(narrowing, ap_doubling_high_mul(*a * *b, narrowing.multiplier));
  }
  return 0;
}

int ap_mul_int16(const ap_call *call) { return ap_broadcast_spans(call, multiply); }
