/* SignalFilterBankSpectralSubtraction: takes each channel's moving average from it, down to a floor. */
#ifndef AP_SUBTRACT_NOISE_H
#define AP_SUBTRACT_NOISE_H

#include "ap_runtime.h"

typedef struct {
  int32_t num_channels, clamping, smoothing_bits, spectral_subtraction_bits;
  uint32_t smoothing, one_minus_smoothing;                     /* of even channels */
  uint32_t alternate_smoothing, alternate_one_minus_smoothing; /* of odd ones */
  uint32_t min_signal_remaining;
} ap_subtract_noise_params;

int ap_subtract_noise(const ap_call *call);

#endif
