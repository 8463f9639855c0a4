#include "ap_fft_s16.h"

typedef int16_t scalar;
typedef int32_t product;
#define FRACTION_BITS 15
#define MULTIPLYING static inline

#include "ap_fft_fixed.h"
#include "ap_fft_stages.h"

int ap_fft_s16(const ap_call *call) { return transform(call); }
