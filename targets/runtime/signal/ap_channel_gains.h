/* SignalPCAN: scales each channel by a gain that its noise chooses, and shrinks the small results. */
#ifndef AP_CHANNEL_GAINS_H
#define AP_CHANNEL_GAINS_H

#include "ap_runtime.h"

typedef struct {
  int32_t channels, snr_shift;
} ap_channel_gains_params;

int ap_channel_gains(const ap_call *call);

#endif
