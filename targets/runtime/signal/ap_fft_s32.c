#include "ap_fft_s32.h"

typedef int32_t scalar;
typedef int64_t product;
#define FRACTION_BITS 31

/* Inlined, their 64-bit products would take most of the stack where registers are few. */
#ifdef __GNUC__
#define MULTIPLYING static __attribute__((noinline))
#else
#define MULTIPLYING static
#endif

#include "ap_fft_fixed.h"
#include "ap_fft_stages.h"

int ap_fft_s32(const ap_call *call) { return transform(call); }
