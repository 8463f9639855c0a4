#include "ap_add_int8.h"

#include "ap_add_int8_loops.h"

/* Where one input stands still, it joins the offset, and the other is read twice. */
static int add(const void *params, const void *first, const void *second, const void *unused, void *to) {
  const ap_add_int8_params *p = params;
  const int8_t *a = first, *b = second;
  int8_t *out = to;
  uint32_t slope_a = (uint32_t)p->slope[0], slope_b = (uint32_t)p->slope[1], offset = (uint32_t)p->offset;
  (void)unused;
  if (!p->walk.input[0].step) offset += (uint32_t)*a * slope_a, slope_a = 0, a = b;
  if (!p->walk.input[1].step) offset += (uint32_t)*b * slope_b, slope_b = 0, b = a;
  add_span(a, slope_a, b, slope_b, offset, p->walk.count, out);
  return 0;
}

int ap_add_int8(const ap_call *call) { return ap_broadcast_spans(call, add); }
