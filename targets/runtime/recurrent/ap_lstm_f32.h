/* The sequence LSTM on float32. */
#ifndef AP_LSTM_F32_H
#define AP_LSTM_F32_H

#include "ap_lstm_layer.h"

typedef struct {
  ap_lstm_layer layer;
  float cell_limit;
} ap_lstm_f32_params;

int ap_lstm_f32(const ap_call *call);

#endif
