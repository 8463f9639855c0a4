/* AP_APART declares a function that is never inlined, so that its frame and its registers are not its caller's. */
#ifndef AP_APART_H
#define AP_APART_H

#if defined(__GNUC__)
#define AP_APART static __attribute__((noinline, unused))
#else
#define AP_APART static
#endif

#endif
