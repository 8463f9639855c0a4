#include "ap_hybrid_lstm.h"

#include "ap_lstm_cell_f32.h"

static void add_to_gates(const ap_call *call, const ap_matrix *matrices, const float *values, const float *starts) {
  const ap_hybrid_lstm_params *p = call->params;
  const int32_t cells = p->layer.cells;
  float *gates = call->scratch;
  ap_rounded vector = {(int16_t *)(gates + AP_GATES * cells), matrices->stride, 0, 0};
  ap_round_vector(&vector, values, p->levels);
  for (int32_t gate = 0; gate < AP_GATES; gate++) {
    ap_add_product(call, matrices + gate, &vector, starts + gate * cells, gates + gate * cells);
  }
}

int ap_hybrid_lstm(const ap_call *call) {
  const ap_hybrid_lstm_params *p = call->params;
  const int32_t cells = p->layer.cells;
  const float limit = p->cell_limit;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_lstm_rows rows = ap_lstm_rows_of(call, &p->layer, unit);
    const float *gates = call->scratch;
    add_to_gates(call, p->direct, rows.input, ap_data(call, p->layer.bias));
    add_to_gates(call, p->recurrent, rows.hidden, gates);
    float *output = rows.output, *hidden = rows.hidden, *cell = rows.cell;
    for (const float *end = gates + cells; gates != end; gates++, cell++) {
      *output++ = *hidden++ = ap_step_cell(cell, gates, cells, limit);
    }
  }
  return 0;
}
