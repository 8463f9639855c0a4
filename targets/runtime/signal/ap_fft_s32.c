#include "ap_fft_s32.h"

#include "ap_apart.h"

typedef int32_t scalar;
typedef int64_t product;
#define FRACTION_BITS 31

/* Inlined, their 64-bit products would take most of the stack where registers are few. */
#define MULTIPLYING AP_APART

#include "ap_fft_fixed.h"
#include "ap_fft_stages.h"

int ap_fft_s32(const ap_call *call) { return transform(call); }
