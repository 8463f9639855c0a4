/* The int8 LSTM's `step_cells`. Unoptimised intrinsics take too much stack. */
#ifndef AP_LSTM_LOOPS_H
#define AP_LSTM_LOOPS_H

#if defined(__OPTIMIZE__)
#include "ap_lstm_vector.h"
#else
#include "ap_lstm_scalar.h"
#endif

#endif
