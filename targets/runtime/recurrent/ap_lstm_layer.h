/* A sequence LSTM, whatever the type. A unit is one time step of one batch entry: a row of the input and the output.
 *
 * A step writes its new hidden values to the output, and only then copies them to the state, so it needs no scratch.
 */
#ifndef AP_LSTM_LAYER_H
#define AP_LSTM_LAYER_H

#include "ap_runtime.h"

enum { AP_LSTM_INPUT, AP_LSTM_OUTPUT, AP_LSTM_HIDDEN, AP_LSTM_CELL };
enum { AP_INPUT_GATE, AP_FORGET_GATE, AP_CELL_GATE, AP_OUTPUT_GATE, AP_GATES };

typedef struct {
  int32_t depth, cells;
  int32_t batches, batch_stride;                /* unit u belongs to batch entry u / batch_stride % batches */
  ap_constant input_weights, recurrent_weights; /* [cells][AP_GATES][depth or cells] */
  ap_constant bias;                             /* [cells][AP_GATES] */
} ap_lstm_layer;

typedef struct {
  const void *input;
  void *output, *hidden, *cell;
} ap_lstm_rows;

static inline ap_lstm_rows ap_lstm_rows_of(const ap_call *call, const ap_lstm_layer *layer, int32_t unit) {
  const int32_t batch = unit / layer->batch_stride % layer->batches;
  return (ap_lstm_rows){ap_row(call, AP_LSTM_INPUT, unit), ap_row(call, AP_LSTM_OUTPUT, unit),
                        ap_row(call, AP_LSTM_HIDDEN, batch), ap_row(call, AP_LSTM_CELL, batch)};
}

#endif
