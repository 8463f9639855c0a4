/* SignalFilterBankSquareRoot: the nearest root of each uint64, shifted down by the second operand. */
#ifndef AP_CHANNEL_ROOTS_H
#define AP_CHANNEL_ROOTS_H

#include "ap_runtime.h"

typedef struct {
  int32_t channels;
} ap_channel_roots_params;

int ap_channel_roots(const ap_call *call);

#endif
