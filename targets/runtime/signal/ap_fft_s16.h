/* Real transforms of int16. */
#ifndef AP_FFT_S16_H
#define AP_FFT_S16_H

#include "ap_fft.h"

typedef ap_fft ap_fft_s16_params;

int ap_fft_s16(const ap_call *call);

#endif
