#include "ap_add_tabled.h"

typedef struct {
  const int8_t *linear;
  const uint8_t *tabled;
  const int32_t *terms;
  int32_t slope, offset;
  uint32_t mask; /* 0 if the tabled input stands still, so that `terms` is the one entry it selects */
} operands;

#include "ap_add_tabled_loops.h"

static int add(const void *params, const void *a, const void *b, const void *image, void *out) {
  const ap_add_tabled_params *p = params;
  const int32_t *terms = (const void *)((const uint8_t *)image + p->terms);
  operands in = {p->tabled ? a : b, p->tabled ? b : a, terms, p->slope, 0, 255};
  if (!p->walk.input[p->tabled].step) {
    in.terms += *in.tabled, in.mask = 0, in.tabled = (const uint8_t *)in.linear;
  } else if (!p->walk.input[!p->tabled].step) {
    in.offset = *in.linear * in.slope, in.slope = 0, in.linear = (const int8_t *)in.tabled;
  }
  combine(p, in, out);
  return 0;
}

int ap_add_tabled(const ap_call *call) { return ap_broadcast_spans(call, add); }
