/* SignalFilterBankLog: the natural logarithm of each channel, scaled to int16. */
#ifndef AP_CHANNEL_LOGS_H
#define AP_CHANNEL_LOGS_H

#include "ap_runtime.h"

typedef struct {
  int32_t channels, input_correction_bits;
  uint32_t output_scale;
  ap_constant bulges; /* uint16_t[129]: log2(1 + f) - f at even steps of f, in 16 fractional bits */
} ap_channel_logs_params;

int ap_channel_logs(const ap_call *call);

#endif
