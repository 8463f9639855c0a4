#include "ap_mul_int8.h"

#include "ap_mul_int8_loops.h"

static int multiply(const void *params, const void *first, const void *second, const void *unused, void *out) {
  const ap_mul_int8_params *p = params;
  const int8_t *a = first, *b = second;
  (void)unused;
  if (!p->walk.input[0].step) {
    by_scalar(p, b, p->zero_point[1], *a - p->zero_point[0], out);
  } else if (!p->walk.input[1].step) {
    by_scalar(p, a, p->zero_point[0], *b - p->zero_point[1], out);
  } else {
    by_vector(p, a, b, out);
  }
  return 0;
}

int ap_mul_int8(const ap_call *call) { return ap_broadcast_spans(call, multiply); }
