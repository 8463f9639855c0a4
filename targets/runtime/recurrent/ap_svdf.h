/* SVDF on int8, with a memory of int8 or int16. */
#ifndef AP_SVDF_H
#define AP_SVDF_H

#include "ap_svdf_layer.h"

typedef struct {
  ap_svdf_layer layer; /* the state's zero point is folded into the bias */
  int32_t state_bytes; /* 1 or 2 */
  int32_t input_zero, state_zero, output_zero;
  int32_t feature_scale[2], output_scale[2]; /* multiplier and shift */
} ap_svdf_params;

int ap_svdf(const ap_call *call);

#endif
