/* Stops a build that forbids unaligned accesses. An `ap_arch.h` includes it last. */
#ifndef AP_UNALIGNED_H
#define AP_UNALIGNED_H

/* Before version 19, Clang avoids unaligned accesses on bare metal unasked, so there it says nothing of the chip. */
#if AP_ARCH_IS_PRESENT && !defined(__ARM_FEATURE_UNALIGNED) && !(defined(__clang__) && __clang_major__ < 19)
#error "these kernels load words from any address: build without -mno-unaligned-access, or plan with --cpu generic"
#endif

#endif
