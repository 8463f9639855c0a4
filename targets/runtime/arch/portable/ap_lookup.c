#include "ap_lookup.h"

static void look_up(const ap_call *call, const void *from, void *to) {
  const ap_lookup_params *p = call->params;
  const uint8_t *table = ap_data(call, p->table), *in = from;
  uint8_t *out = to;
  const uint8_t *end = in + p->count;
  for (const uint8_t *eights = in + (p->count & ~7); in != eights; in += 8, out += 8) {
    out[0] = table[in[0]], out[1] = table[in[1]], out[2] = table[in[2]], out[3] = table[in[3]];
    out[4] = table[in[4]], out[5] = table[in[5]], out[6] = table[in[6]], out[7] = table[in[7]];
  }
  while (in != end) *out++ = table[*in++];
}

int ap_lookup(const ap_call *call) { return ap_map_rows(call, look_up); }
