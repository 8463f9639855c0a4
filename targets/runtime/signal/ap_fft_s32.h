/* Real transforms of int32. */
#ifndef AP_FFT_S32_H
#define AP_FFT_S32_H

#include "ap_fft.h"

typedef ap_fft ap_fft_s32_params;

int ap_fft_s32(const ap_call *call);

#endif
