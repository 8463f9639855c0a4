/* The build must be for Thumb-2 with the DSP extension. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#if defined(__ARM_FEATURE_DSP) && defined(__thumb2__)
#define AP_ARCH_IS_PRESENT 1
#else
#define AP_ARCH_IS_PRESENT 0
#endif

#include "ap_unaligned.h"

#endif
