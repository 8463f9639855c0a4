#include "ap_lstm_dsp.h"

#include "ap_apart.h"
#include "ap_sigmoid16.h"

/* Each loop has registers enough for its constants. They are copied from flash, whose cache the table fills. */

AP_APART void take_sigmoids(const uint16_t *table, int16_t *gate, int32_t count) {
  const int16_t *end = gate + count;
  do *gate = (int16_t)ap_gate_sigmoid16(table, *gate);
  while (++gate != end);
}

/* Leaves what each cell gains in place of its input gate. */
AP_APART void take_news(const uint16_t *table, ap_shrink scale, ap_row_values *gates, int32_t count) {
  int16_t *gate = gates[AP_INPUT_GATE].values;
  const int16_t *end = gate + count, *candidate = gates[AP_CELL_GATE].values;
  do {
    const int32_t news = ap_gate_sigmoid16(table, *gate) * ap_tanh16(table, 3 * *candidate++);
    *gate = (int16_t)ap_saturate_int16(ap_shrunk(news, scale));
  } while (++gate != end);
}

AP_APART void update_cells(const uint16_t *table, const ap_lstm_cell *p, const ap_row_values *gates, int32_t count,
                           int16_t *cell) {
  const ap_shrink scale = p->forget_scale;
  const int32_t low = p->cell_low, high = p->cell_high;
  const int16_t *end = cell + count, *news = gates[AP_INPUT_GATE].values, *forget = gates[AP_FORGET_GATE].values;
  do {
    const int32_t kept = ap_shrunk(ap_gate_sigmoid16(table, *forget++) * *cell, scale);
    *cell = (int16_t)ap_clamp(ap_saturate_int16(kept) + *news++, low, high);
  } while (++cell != end);
}

AP_APART void emit(const uint16_t *table, const ap_lstm_cell *p, const int16_t *gate, int32_t count,
                   const int16_t *cell, int8_t *output) {
  const ap_lstm_cell own = *p;
  const int8_t *end = output + count;
  do {
    const int32_t squashed = ap_tanh16(table, (*cell++ * own.cell_multiplier + own.cell_half) >> own.cell_shift);
    *output++ = ap_saturate_int8(ap_shrunk(squashed * *gate++, own.hidden_scale) + own.hidden_zero);
  } while (output != end);
}

int ap_lstm_dsp(const ap_call *call) {
  const ap_lstm_dsp_params *p = call->params;
  const uint16_t *table = ap_data(call, p->table);
  const int32_t cells = p->layer.cells;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_lstm_rows rows = ap_lstm_rows_of(call, &p->layer, unit);
    const ap_row_inputs input = ap_row_inputs_of(rows.input, p->layer.depth);
    const ap_row_inputs hidden = ap_row_inputs_of(rows.hidden, cells);
    for (int32_t first = 0; first < cells; first += AP_SCALED_ROWS) {
      const int32_t count = cells - first < AP_SCALED_ROWS ? cells - first : AP_SCALED_ROWS;
      int16_t *cell = (int16_t *)rows.cell + first;
      ap_row_values gates[AP_GATES];
      for (int gate = 0; gate < AP_GATES; gate++) {
        ap_clear_rows(gates + gate, count);
        ap_add_scaled_rows(call, p->direct + gate, &input, first, count, gates + gate);
        ap_add_scaled_rows(call, p->recurrent + gate, &hidden, first, count, gates + gate);
      }
      take_news(table, p->cell.update_scale, gates, count);
      update_cells(table, &p->cell, gates, count, cell);
      take_sigmoids(table, gates[AP_OUTPUT_GATE].values, count);
      emit(table, &p->cell, gates[AP_OUTPUT_GATE].values, count, cell, (int8_t *)rows.output + first);
    }
    ap_copy_bytes(rows.hidden, rows.output, (size_t)cells);
  }
  return 0;
}
