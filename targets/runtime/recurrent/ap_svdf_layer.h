/* SVDF: each filter's newest feature joins its memory, which is then weighed over time. A unit is a batch entry. */
#ifndef AP_SVDF_LAYER_H
#define AP_SVDF_LAYER_H

#include "ap_runtime.h"

enum { AP_SVDF_INPUT, AP_SVDF_OUTPUT, AP_SVDF_STATE };

typedef struct {
  int32_t depth, filters, rank, memory;
  ap_constant feature_weights; /* [filters][depth] */
  ap_constant time_weights;    /* [filters][memory], in the type of the state, which is laid out alike */
  ap_constant bias;            /* [filters / rank] */
} ap_svdf_layer;

#endif
