/* SVDF on float32. */
#ifndef AP_SVDF_F32_H
#define AP_SVDF_F32_H

#include "ap_svdf_layer.h"

typedef struct {
  ap_svdf_layer layer;
  float low, high;
} ap_svdf_f32_params;

int ap_svdf_f32(const ap_call *call);

#endif
