/* The int8 LSTM's cells, one at a time. */
#ifndef AP_LSTM_SCALAR_H
#define AP_LSTM_SCALAR_H

static void step_cells(const ap_lstm_params *p, const uint16_t *table, const int32_t *direct, const int32_t *recurrent,
                       int32_t count, int16_t *cell, int8_t *output) {
  for (const int8_t *end = output + count; output != end; direct += AP_GATES, recurrent += AP_GATES) {
    int32_t gates[AP_GATES];
    for (int gate = 0; gate < AP_GATES; gate++) {
      gates[gate] = gate_input(scaled(direct[gate], p->input_scales + 2 * gate),
                               scaled(recurrent[gate], p->recurrent_scales + 2 * gate));
    }
    *output++ = ap_saturate_int8(saturate(update(p, table, gates, cell++)) + p->hidden_zero);
  }
}

#endif
