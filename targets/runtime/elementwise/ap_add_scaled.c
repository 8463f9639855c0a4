#include "ap_add_scaled.h"

static int add(const void *params, const void *a, const void *b, const void *unused, void *out) {
  const ap_add_scaled_params p = *(const ap_add_scaled_params *)params;
  (void)unused;
  for (int32_t i = 0; i < p.walk.count; i++) {
    uint32_t sum = (uint32_t)ap_addend_at(&p.addend[0], a, i * p.walk.input[0].step);
    sum += (uint32_t)(p.sign * ap_addend_at(&p.addend[1], b, i * p.walk.input[1].step));
    ap_result_store(&p.result, out, i, (int32_t)(p.squares ? sum * sum : sum));
  }
  return 0;
}

int ap_add_scaled(const ap_call *call) { return ap_broadcast_spans(call, add); }
