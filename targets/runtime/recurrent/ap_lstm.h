/* The sequence LSTM on int8 or int16, with int8 weights and an int16 cell. Gates go from Q3.12 to Q0.15. */
#ifndef AP_LSTM_H
#define AP_LSTM_H

#include "ap_lstm_layer.h"

/* A scale is a multiplier and a shift. On int16 the gates' scales are for ap_rescale_wide, and the bias is int64.
 * On int8 a cell has two biases to a gate, for the input and the hidden values, which take their zero points away. */
typedef struct {
  ap_lstm_layer layer;
  int32_t hidden_zero;
  int32_t input_scales[8], recurrent_scales[8]; /* gate by gate */
  int32_t forget_scale[2], update_scale[2], hidden_scale[2];
  int32_t cell_low, cell_high;
  int32_t cell_multiplier, cell_shift; /* they bring the cell to the steps that ap_tanh16 takes */
  ap_constant table;                   /* of the logistic function */
} ap_lstm_params;

typedef ap_lstm_params ap_lstm_s8_params;
typedef ap_lstm_params ap_lstm_s16_params;

int ap_lstm_s8(const ap_call *call);
int ap_lstm_s16(const ap_call *call);

#endif
