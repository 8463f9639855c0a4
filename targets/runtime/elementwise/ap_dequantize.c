#include "ap_dequantize.h"

#include "ap_element.h"

static void dequantize(const ap_call *call, const void *from, void *to) {
  const ap_dequantize_params p = *(const ap_dequantize_params *)call->params;
  float *out = to, *end = out + p.count;
  if (p.in_type == AP_TYPE_INT8) {
    for (const int8_t *in = from; out != end;) *out++ = p.scale * (float)(*in++ - p.zero_point);
  } else if (p.in_type == AP_TYPE_UINT8) {
    for (const uint8_t *in = from; out != end;) *out++ = p.scale * (float)(*in++ - p.zero_point);
  } else {
    for (const int16_t *in = from; out != end;) *out++ = p.scale * (float)(*in++ - p.zero_point);
  }
}

int ap_dequantize(const ap_call *call) { return ap_map_rows(call, dequantize); }
