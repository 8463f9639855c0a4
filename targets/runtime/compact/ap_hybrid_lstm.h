/* The sequence LSTM on floats with int8 weights. The scratch holds the gates of a step, then a rounded vector. */
#ifndef AP_HYBRID_LSTM_H
#define AP_HYBRID_LSTM_H

#include "ap_lstm_layer.h"
#include "ap_matrix.h"

typedef struct {
  ap_lstm_layer layer; /* its bias is [AP_GATES][cells], and it has no weights */
  ap_matrix direct[AP_GATES];
  ap_matrix recurrent[AP_GATES];
  float levels, cell_limit;
} ap_hybrid_lstm_params;

int ap_hybrid_lstm(const ap_call *call);

#endif
