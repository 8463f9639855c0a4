#include "ap_svdf.h"

#include "ap_dot.h"
#include "ap_dot_loads.h"
#include "ap_fixed_point.h"

/* `remember_8` and `remember_16` move a filter's memory down by one, put `newest` last, and return its weighted sum. */
#include "ap_svdf_loops.h"

static uint32_t remember(const ap_svdf_params *p, void *state, const void *weights, int32_t filter, uint32_t feature) {
  const int32_t count = p->layer.memory, at = filter * count;
  const int32_t value = ap_rescale_sum((int32_t)feature, p->feature_scale[0], p->feature_scale[1]);
  if (p->state_bytes == 1) {
    const int8_t newest = (int8_t)(ap_clamp(value, INT8_MIN, INT8_MAX) + p->state_zero);
    return remember_8((int8_t *)state + at, (const int8_t *)weights + at, count, newest);
  }
  const int16_t newest = (int16_t)(ap_clamp(value, INT16_MIN, INT16_MAX) + p->state_zero);
  return remember_16((int16_t *)state + at, (const int16_t *)weights + at, count, newest);
}

int ap_svdf(const ap_call *call) {
  const ap_svdf_params *p = call->params;
  const ap_svdf_layer *layer = &p->layer;
  const int8_t *feature_weights = ap_data(call, layer->feature_weights);
  const void *time_weights = ap_data(call, layer->time_weights);
  ap_dot_shape shape = {0, layer->depth, layer->depth, p->input_zero};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int8_t *input = ap_row(call, AP_SVDF_INPUT, unit);
    const uint32_t *bias = ap_data(call, layer->bias);
    int8_t *output = ap_row(call, AP_SVDF_OUTPUT, unit);
    void *state = ap_row(call, AP_SVDF_STATE, unit);
    uint32_t sum = 0;
    for (int32_t first = 0, left = layer->rank; first < layer->filters; first += shape.rows) {
      uint32_t features[AP_DOT_ROWS] = {0};
      shape.rows = layer->filters - first < AP_DOT_ROWS ? layer->filters - first : AP_DOT_ROWS;
      ap_dot_s8(features, input, feature_weights + first * layer->depth, &shape);
      for (int32_t row = 0; row < shape.rows; row++) {
        sum += remember(p, state, time_weights, first + row, features[row]);
        if (--left > 0) continue;
        const int32_t value = ap_rescale_sum((int32_t)(sum + *bias++), p->output_scale[0], p->output_scale[1]);
        *output++ = (int8_t)(ap_clamp(value, INT8_MIN - p->output_zero, INT8_MAX - p->output_zero) + p->output_zero);
        sum = 0, left = layer->rank;
      }
    }
  }
  return 0;
}
