#include "ap_curve16.h"

#include "ap_interpolate.h"

static void follow(const ap_call *call, const void *from, void *to) {
  const ap_curve16_params *p = call->params;
  const int16_t *table = ap_data(call, p->table), *in = from, *end = in + p->count;
  for (int16_t *out = to; in != end;) *out++ = (int16_t)ap_interpolate16(table, *in++ - INT16_MIN);
}

int ap_curve16(const ap_call *call) { return ap_map_rows(call, follow); }
