/* The build must be for Thumb-2. No access is unaligned. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#if defined(__thumb2__) && defined(__GNUC__)
#define AP_ARCH_IS_PRESENT 1
#else
#define AP_ARCH_IS_PRESENT 0
#endif

#endif
