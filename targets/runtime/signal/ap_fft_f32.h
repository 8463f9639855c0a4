/* Real transforms of float32. */
#ifndef AP_FFT_F32_H
#define AP_FFT_F32_H

#include "ap_fft.h"

typedef ap_fft ap_fft_f32_params;

int ap_fft_f32(const ap_call *call);

#endif
