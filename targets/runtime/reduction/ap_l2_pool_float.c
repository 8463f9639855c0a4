#include "ap_l2_pool_float.h"

#include "ap_element.h"
#include "ap_math.h"

static void root_mean_square(const void *params, const ap_lanes *patch, void *out) {
  const ap_pool_float_params *p = params;
  const int32_t channels = p->window.channels;
  for (int32_t lane = 0; lane < channels; lane++) {
    float sum = 0;
    AP_EACH_FLOAT(patch, lane, channels, sum += x * x)
    ((float *)out)[lane] = ap_clamp_float(ap_sqrtf(sum / (float)(patch->rows * patch->columns)), p->low, p->high);
  }
}

int ap_l2_pool_float(const ap_call *call) { return ap_pool_pixels(call, 4, root_mean_square); }
