/* Plain C asks nothing of the build. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#define AP_ARCH_IS_PRESENT 1

/* A microcontroller that allows unaligned accesses can also be set to trap them, so plain C makes none. GCC would, by
 * treating a word as a vector of bytes. */
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define AP_AVOIDS_UNALIGNED
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-vectorize", "no-store-merging")
#endif
#endif

#endif
