/* From 8- or 16-bit values to float. */
#ifndef AP_DEQUANTIZE_H
#define AP_DEQUANTIZE_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  int32_t in_type, zero_point;
  float scale;
} ap_dequantize_params;

int ap_dequantize(const ap_call *call);

#endif
