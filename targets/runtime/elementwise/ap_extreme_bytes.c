#include "ap_extreme_bytes.h"

static int choose(const void *params, const void *first, const void *second, const void *unused, void *to) {
  const ap_extreme_bytes_params *p = params;
  const int32_t step_a = p->walk.input[0].step, step_b = p->walk.input[1].step;
  const uint32_t flip = p->flip;
  const uint8_t *a = first, *b = second;
  (void)unused;
  for (uint8_t *out = to, *end = out + p->walk.count; out != end; a += step_a, b += step_b) {
    uint32_t x = *a, y = *b;
    *out++ = (uint8_t)((x ^ flip) > (y ^ flip) ? x : y);
  }
  return 0;
}

int ap_extreme_bytes(const ap_call *call) { return ap_broadcast_spans(call, choose); }
