/* The build must be for Helium, which takes -mfloat-abi=hard or softfp. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#if defined(__ARM_FEATURE_MVE)
#define AP_ARCH_IS_PRESENT 1
#else
#define AP_ARCH_IS_PRESENT 0
#endif

#include "ap_unaligned.h"

#endif
