#include "ap_pool_float.h"

#include "ap_element.h"

static void average(const void *params, const ap_lanes *patch, void *out) {
  const ap_pool_float_params *p = params;
  const int32_t channels = p->window.channels;
  for (int32_t lane = 0; lane < channels; lane++) {
    float sum = 0;
    AP_EACH_FLOAT(patch, lane, channels, sum += x)
    ((float *)out)[lane] = ap_clamp_float(sum / (float)(patch->rows * patch->columns), p->low, p->high);
  }
}

static void maximum(const void *params, const ap_lanes *patch, void *out) {
  const ap_pool_float_params *p = params;
  const int32_t channels = p->window.channels;
  for (int32_t lane = 0; lane < channels; lane++) {
    float largest = p->low;
    AP_EACH_FLOAT(patch, lane, channels, largest = x > largest ? x : largest)
    ((float *)out)[lane] = largest < p->high ? largest : p->high;
  }
}

int ap_average_pool_float(const ap_call *call) { return ap_pool_pixels(call, 4, average); }

int ap_max_pool_float(const ap_call *call) { return ap_pool_pixels(call, 4, maximum); }
