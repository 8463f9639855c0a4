#include "ap_lstm_f32.h"

#include "ap_dot_f32.h"
#include "ap_lstm_cell_f32.h"

int ap_lstm_f32(const ap_call *call) {
  const ap_lstm_f32_params *p = call->params;
  const ap_lstm_layer *layer = &p->layer;
  const float *input_weights = ap_data(call, layer->input_weights), *bias = ap_data(call, layer->bias);
  const float *recurrent_weights = ap_data(call, layer->recurrent_weights), limit = p->cell_limit;
  const ap_dot_shape across_input = {AP_GATES, layer->depth, layer->depth, 0};
  const ap_dot_shape across_hidden = {AP_GATES, layer->cells, layer->cells, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_lstm_rows rows = ap_lstm_rows_of(call, layer, unit);
    float *output = rows.output, *cell = rows.cell;
    for (int32_t row = 0; row < layer->cells * AP_GATES; row += AP_GATES, cell++) {
      float gates[AP_GATES] = {0}, recurrent[AP_GATES] = {0};
      ap_dot_f32(gates, rows.input, input_weights + row * layer->depth, &across_input);
      ap_dot_f32(recurrent, rows.hidden, recurrent_weights + row * layer->cells, &across_hidden);
      for (int gate = 0; gate < AP_GATES; gate++) gates[gate] = gates[gate] + bias[row + gate] + recurrent[gate];
      *output++ = ap_step_cell(cell, gates, 1, limit);
    }
    ap_copy_bytes(rows.hidden, rows.output, (size_t)layer->cells * sizeof(float));
  }
  return 0;
}
