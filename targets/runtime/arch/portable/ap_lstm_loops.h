/* The int8 LSTM's `step_cells`, in plain C. */
#ifndef AP_LSTM_LOOPS_H
#define AP_LSTM_LOOPS_H

#include "ap_lstm_scalar.h"

#endif
