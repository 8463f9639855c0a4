/* One step of an LSTM's cell, in floats. */
#ifndef AP_LSTM_CELL_F32_H
#define AP_LSTM_CELL_F32_H

#include "ap_element.h"
#include "ap_lstm_layer.h"
#include "ap_math.h"

static inline float ap_gate_logistic(float x) { return 1.0f / (1.0f + ap_expf(-x)); }

/* Updates the cell from its gates' sums, which lie `stride` apart, and returns its hidden value. */
static inline float ap_step_cell(float *cell, const float *gates, int32_t stride, float limit) {
  const float added = ap_gate_logistic(gates[AP_INPUT_GATE * stride]) * ap_tanhf(gates[AP_CELL_GATE * stride]);
  *cell = ap_clamp_float(ap_gate_logistic(gates[AP_FORGET_GATE * stride]) * *cell + added, -limit, limit);
  return ap_tanhf(*cell) * ap_gate_logistic(gates[AP_OUTPUT_GATE * stride]);
}

#endif
