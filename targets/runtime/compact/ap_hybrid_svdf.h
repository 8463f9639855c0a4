/* SVDF on floats with int8 weights. The scratch holds each filter's newest feature, then the rounded input. */
#ifndef AP_HYBRID_SVDF_H
#define AP_HYBRID_SVDF_H

#include "ap_matrix.h"

typedef struct {
  ap_matrix features;
  int32_t rank, memory;
  ap_constant time_weights; /* int8_t[filters][memory] */
  ap_constant bias;         /* float[filters / rank] */
  float levels, time_scale;
  float low, high;
} ap_hybrid_svdf_params;

int ap_hybrid_svdf(const ap_call *call);

#endif
