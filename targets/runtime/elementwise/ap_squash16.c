#include "ap_squash16.h"

#include "ap_sigmoid16.h"

static void squash(const ap_call *call, const void *from, void *to) {
  const ap_squash16_params p = *(const ap_squash16_params *)call->params;
  const uint16_t *table = ap_data(call, p.table);
  const int32_t half = (int32_t)(1u << p.shift >> 1);
  const int16_t *in = from, *end = in + p.count;
  for (int16_t *out = to; in != end;) {
    int32_t x = (*in++ * p.multiplier + half) >> p.shift;
    *out++ = (int16_t)(p.is_tanh ? ap_tanh16(table, x) : ap_sigmoid16(table, x));
  }
}

int ap_squash16(const ap_call *call) { return ap_map_rows(call, squash); }
