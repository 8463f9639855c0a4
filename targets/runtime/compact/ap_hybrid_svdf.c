#include "ap_hybrid_svdf.h"

#include "ap_svdf_layer.h"

int ap_hybrid_svdf(const ap_call *call) {
  const ap_hybrid_svdf_params *p = call->params;
  float *features = call->scratch, *end = features + p->features.rows;
  ap_rounded vector = {(int16_t *)end, p->features.stride, 0, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    ap_round_vector(&vector, ap_row(call, AP_SVDF_INPUT, unit), p->levels);
    ap_add_product(call, &p->features, &vector, NULL, features);
    const int8_t *weight = ap_data(call, p->time_weights);
    const float *bias = ap_data(call, p->bias);
    float *output = ap_row(call, AP_SVDF_OUTPUT, unit), *state = ap_row(call, AP_SVDF_STATE, unit);
    for (const float *feature = features; feature != end;) {
      float sum = 0;
      for (int32_t left = p->rank; left > 0; left--) {
        for (const float *last = state + p->memory - 1; state != last; state++) {
          sum += (*state = state[1]) * (float)*weight++;
        }
        sum += (*state++ = *feature++) * (float)*weight++;
      }
      sum = sum * p->time_scale + *bias++;
      *output++ = sum < p->low ? p->low : sum > p->high ? p->high : sum;
    }
  }
  return 0;
}
