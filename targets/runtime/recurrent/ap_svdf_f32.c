#include "ap_svdf_f32.h"

#include "ap_dot_f32.h"

/* Moves a filter's memory down by one, puts `newest` last, and returns its weighted sum. */
static float remember(float *memory, const float *weights, int32_t count, float newest) {
  float sum = 0;
  for (const float *last = memory + count - 1; memory != last; memory++) {
    *memory = memory[1];
    sum += *memory * *weights++;
  }
  *memory = newest;
  return sum + newest * *weights;
}

int ap_svdf_f32(const ap_call *call) {
  const ap_svdf_f32_params *p = call->params;
  const ap_svdf_layer *layer = &p->layer;
  const float *feature_weights = ap_data(call, layer->feature_weights);
  const float *time_weights = ap_data(call, layer->time_weights);
  ap_dot_shape shape = {0, layer->depth, layer->depth, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const float *input = ap_row(call, AP_SVDF_INPUT, unit), *bias = ap_data(call, layer->bias);
    float *output = ap_row(call, AP_SVDF_OUTPUT, unit), *state = ap_row(call, AP_SVDF_STATE, unit), sum = 0;
    for (int32_t first = 0, done = 0; first < layer->filters; first += shape.rows) {
      float features[AP_DOT_ROWS] = {0};
      shape.rows = layer->filters - first < AP_DOT_ROWS ? layer->filters - first : AP_DOT_ROWS;
      ap_dot_f32(features, input, feature_weights + first * layer->depth, &shape);
      for (int32_t row = 0, at = first * layer->memory; row < shape.rows; row++, at += layer->memory) {
        if (done == 0) sum = *bias++;
        sum += remember(state + at, time_weights + at, layer->memory, features[row]);
        if (++done < layer->rank) continue;
        *output++ = sum < p->low ? p->low : sum > p->high ? p->high : sum;
        done = 0;
      }
    }
  }
  return 0;
}
