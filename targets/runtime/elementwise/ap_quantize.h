/* From float to 8- or 16-bit values, rounding halves away from zero. A NaN gives the lowest value. */
#ifndef AP_QUANTIZE_H
#define AP_QUANTIZE_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  float scale;
  float low, high; /* in steps from the zero point */
  int32_t zero_point, out_bytes;
} ap_quantize_params;

int ap_quantize(const ap_call *call);

#endif
