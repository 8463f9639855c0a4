/* SignalFilterBank: triangular filters. A band of bins is the falling side of one channel and the rising side of
 * the next. */
#ifndef AP_FILTER_BANK_H
#define AP_FILTER_BANK_H

#include "ap_runtime.h"

typedef struct {
  int32_t channels;
} ap_filter_bank_params;

int ap_filter_bank(const ap_call *call);

#endif
