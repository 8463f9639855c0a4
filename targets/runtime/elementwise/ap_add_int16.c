#include "ap_add_int16.h"

static int add(const void *params, const void *a, const void *b, const void *unused, void *to) {
  const ap_add_int16_params *p = params;
  const int16_t *rescaled = p->rescaled ? b : a, *exact = p->rescaled ? a : b;
  const int32_t rescaled_step = p->walk.input[p->rescaled].step, exact_step = p->walk.input[!p->rescaled].step;
  const int32_t multiplier = p->multiplier, shift = p->right_shift, sign = p->sign, slope = p->slope;
  const ap_narrowing16 narrowing = p->narrowing;
  (void)unused;
  for (int16_t *out = to, *end = out + p->walk.count; out != end; rescaled += rescaled_step, exact += exact_step) {
    int32_t term = ap_high_word(*rescaled * 65536, multiplier);
    if (shift) term = (((term + (term >> 31)) >> (shift - 1)) + 1) >> 1;
    *out++ = ap_narrow16(narrowing, ap_high_word(*exact * slope + term * sign, narrowing.multiplier));
  }
  return 0;
}

int ap_add_int16(const ap_call *call) { return ap_broadcast_spans(call, add); }
