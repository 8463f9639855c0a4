#include "ap_l2_normalize_float.h"

#include "ap_math.h"

static void normalize(const ap_call *call, const void *from, void *to) {
  const int32_t depth = ((const ap_lines *)call->params)->depth;
  const float *in = from;
  float sum = 0;
  for (int32_t i = 0; i < depth; i++) sum += in[i] * in[i];
  const float length = ap_sqrtf(sum), divisor = length < 1e-6f ? 1e-6f : length;
  for (int32_t i = 0; i < depth; i++) ((float *)to)[i] = in[i] / divisor;
}

int ap_l2_normalize_float(const ap_call *call) { return ap_map_lines(call, normalize); }
