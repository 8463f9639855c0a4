#include "ap_quantize.h"

static inline int32_t quantized(const ap_quantize_params *p, float real) {
  float steps = real / p->scale;
  steps = steps > p->low ? steps : p->low;
  steps = steps < p->high ? steps : p->high;
  int32_t halves = (int32_t)(steps + steps);
  return ((halves + 1 + (halves >> 31)) >> 1) + p->zero_point;
}

static void quantize(const ap_call *call, const void *from, void *to) {
  const ap_quantize_params p = *(const ap_quantize_params *)call->params;
  const float *in = from, *end = in + p.count;
  if (p.out_bytes == 1) {
    for (uint8_t *out = to; in != end;) *out++ = (uint8_t)quantized(&p, *in++);
  } else {
    for (int16_t *out = to; in != end;) *out++ = (int16_t)quantized(&p, *in++);
  }
}

int ap_quantize(const ap_call *call) { return ap_map_rows(call, quantize); }
