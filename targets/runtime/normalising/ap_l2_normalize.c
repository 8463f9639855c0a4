#include "ap_l2_normalize.h"

#include "ap_inverse_root.h"

static void normalize(const ap_call *call, const void *in, void *out) {
  const ap_l2_normalize_params p = *(const ap_l2_normalize_params *)call->params;
  const int is_signed = p.input.type == AP_TYPE_INT8;
  int32_t sum = 0, shift;
  for (int32_t i = 0; i < p.lines.depth; i++) {
    int32_t x = ap_centred(&p.input, in, i);
    sum = sum < INT32_MAX - x * x ? sum + x * x : INT32_MAX;
  }
  const int32_t multiplier = ap_inverse_root(sum, &shift);
  for (int32_t i = 0; i < p.lines.depth; i++) {
    int32_t x = ap_centred(&p.input, in, i);
    x = ap_rescale(is_signed ? x : 128 * x, multiplier, is_signed ? shift + 7 : shift);
    ((uint8_t *)out)[i] = (uint8_t)(ap_clamp(x, -128, 127) + (is_signed ? 0 : 128));
  }
}

int ap_l2_normalize(const ap_call *call) { return ap_map_lines(call, normalize); }
