/* The int8 SVDF of ap_svdf.h on packed feature weights, with the DSP extension. */
#ifndef AP_SVDF_DSP_H
#define AP_SVDF_DSP_H

#include "ap_scaled_rows.h"
#include "ap_shrink.h"
#include "ap_svdf_layer.h"

typedef struct {
  ap_svdf_layer layer; /* without feature weights; the state's zero point is folded into the bias */
  ap_scaled_rows features;
  int32_t state_bytes; /* 1 or 2 */
  int32_t state_zero, output_zero;
  ap_shrink output_scale;
} ap_svdf_dsp_params;

int ap_svdf_dsp(const ap_call *call);

#endif
