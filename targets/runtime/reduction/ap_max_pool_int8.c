#include "ap_max_pool_int8.h"

#include "ap_lane_maxima.h"

static void maximum(const void *params, const ap_lanes *patch, void *out) {
  const ap_max_pool_int8_params *p = params;
  ap_max_lanes(patch, patch->stride, p->low, out);
  ap_limit_lanes(out, patch->stride, p->high);
}

int ap_max_pool_int8(const ap_call *call) { return ap_pool_pixels(call, 1, maximum); }
