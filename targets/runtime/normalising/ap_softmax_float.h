/* SOFTMAX and LOG_SOFTMAX on floats. */
#ifndef AP_SOFTMAX_FLOAT_H
#define AP_SOFTMAX_FLOAT_H

#include "ap_lines.h"

typedef struct {
  ap_lines lines;
  float beta;
} ap_softmax_float_params;

typedef struct {
  ap_lines lines;
} ap_log_softmax_float_params;

int ap_softmax_float(const ap_call *call);
int ap_log_softmax_float(const ap_call *call);

#endif
