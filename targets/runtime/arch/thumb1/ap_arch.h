/* The build must be for Thumb. Only the instructions of ARMv6-M are used, and no access is unaligned. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#if defined(__thumb__) && defined(__GNUC__)
#define AP_ARCH_IS_PRESENT 1
#else
#define AP_ARCH_IS_PRESENT 0
#endif

#endif
