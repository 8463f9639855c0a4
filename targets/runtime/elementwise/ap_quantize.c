#include "ap_quantize.h"

/* It doubles first: Clang 14 miscompiles a doubling that is then converted, once it has vectorised it for Helium. */
static inline int32_t quantized(const ap_quantize_params *p, float real) {
  const float low = 2 * p->low, high = 2 * p->high;
  float doubled = 2 * real / p->scale;
  doubled = doubled > low ? doubled : low;
  const int32_t halves = (int32_t)(doubled < high ? doubled : high);
  return ((halves + 1 + (halves >> 31)) >> 1) + p->zero_point;
}

/* `quantize_bytes` returns whether it has done the row. */
#include "ap_quantize_loops.h"

static void quantize(const ap_call *call, const void *from, void *to) {
  const ap_quantize_params p = *(const ap_quantize_params *)call->params;
  const float *in = from, *end = in + p.count;
  if (p.out_bytes == 1) {
    if (quantize_bytes(&p, in, to)) return;
    for (uint8_t *out = to; in != end;) *out++ = (uint8_t)quantized(&p, *in++);
  } else {
    for (int16_t *out = to; in != end;) *out++ = (int16_t)quantized(&p, *in++);
  }
}

int ap_quantize(const ap_call *call) { return ap_map_rows(call, quantize); }
