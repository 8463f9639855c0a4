#include "ap_l2_float.h"

#include "ap_math.h"

#include "ap_element.h"

static void root_mean_square(const void *params, const ap_lanes *patch, void *out) {
  const ap_pool_float_params *p = params;
  const int32_t channels = p->window.channels;
  for (int32_t lane = 0; lane < channels; lane++) {
    float sum = 0;
    AP_EACH_FLOAT(patch, lane, channels, sum += x * x)
    ((float *)out)[lane] = ap_clamp_float(ap_sqrtf(sum / (float)(patch->rows * patch->columns)), p->low, p->high);
  }
}

static void normalize(const ap_call *call, const void *from, void *to) {
  const int32_t depth = ((const ap_lines *)call->params)->depth;
  const float *in = from;
  float sum = 0;
  for (int32_t i = 0; i < depth; i++) sum += in[i] * in[i];
  const float length = ap_sqrtf(sum), divisor = length < 1e-6f ? 1e-6f : length;
  for (int32_t i = 0; i < depth; i++) ((float *)to)[i] = in[i] / divisor;
}

int ap_l2_pool_float(const ap_call *call) { return ap_pool_pixels(call, 4, root_mean_square); }

int ap_l2_normalize_float(const ap_call *call) { return ap_map_lines(call, normalize); }
