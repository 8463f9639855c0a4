/* The int8 sequence LSTM of ap_lstm.h on packed weights, with the DSP extension. */
#ifndef AP_LSTM_DSP_H
#define AP_LSTM_DSP_H

#include "ap_lstm_layer.h"
#include "ap_scaled_rows.h"
#include "ap_shrink.h"

typedef struct {
  ap_shrink forget_scale, update_scale, hidden_scale;
  int32_t cell_low, cell_high;
  int32_t cell_multiplier, cell_half, cell_shift; /* they bring the cell to the steps that ap_tanh16 takes */
  int32_t hidden_zero;
} ap_lstm_cell;

typedef struct {
  ap_lstm_layer layer; /* without weights or bias */
  ap_scaled_rows direct[AP_GATES], recurrent[AP_GATES];
  ap_lstm_cell cell;
  ap_constant table; /* of the logistic function */
} ap_lstm_dsp_params;

int ap_lstm_dsp(const ap_call *call);

#endif
