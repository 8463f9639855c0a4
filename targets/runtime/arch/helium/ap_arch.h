/* The build must be for Helium, which takes -mfloat-abi=hard or softfp. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#if defined(__ARM_FEATURE_MVE)
#define AP_ARCH_IS_PRESENT 1
#else
#define AP_ARCH_IS_PRESENT 0
#endif

/* Before version 19, Clang avoids unaligned accesses on bare metal unasked, so there it says nothing of the chip. */
#if AP_ARCH_IS_PRESENT && !defined(__ARM_FEATURE_UNALIGNED) && !(defined(__clang__) && __clang_major__ < 19)
#error "these kernels load words from any address: build without -mno-unaligned-access, or plan with --cpu generic"
#endif

#endif
