#include "ap_sqrt16.h"

#include "ap_math.h"

static void roots(const ap_call *call, const void *from, void *to) {
  const ap_sqrt16_params p = *(const ap_sqrt16_params *)call->params;
  const int16_t *in = from, *end = in + p.count;
  for (int16_t *out = to; in != end; in++) {
    const float steps = *in > 0 ? ap_sqrtf(p.in_scale * (float)*in) / p.out_scale : 0.0f;
    *out++ = steps < (float)INT16_MAX ? (int16_t)steps : INT16_MAX;
  }
}

int ap_sqrt16(const ap_call *call) { return ap_map_rows(call, roots); }
