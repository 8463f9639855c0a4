#include "ap_select.h"

static int choose(const void *params, const void *conditions, const void *if_true, const void *if_false, void *to) {
  const ap_select_params *p = params;
  const int32_t size = p->item_bytes, step = p->walk.input[0].step;
  const int32_t true_step = size * p->walk.input[1].step, false_step = size * p->walk.input[2].step;
  const uint8_t *condition = conditions, *a = if_true, *b = if_false;
  uint8_t *out = to, *end = out + p->walk.span_bytes;
  for (; out != end; condition += step, a += true_step, b += false_step) {
    const uint8_t *chosen = *condition ? a : b, *past = chosen + size;
    do *out++ = *chosen++;
    while (chosen != past);
  }
  return 0;
}

int ap_select(const ap_call *call) { return ap_broadcast_spans(call, choose); }
