/* From a convolution's sums to its outputs, in portable C. */
#ifndef AP_CONV_SCALE_H
#define AP_CONV_SCALE_H

#include "ap_conv.h"

/* A quantised multiplier, if `offset` is 0 in every channel. Otherwise the compiler has proved that four times any sum
 * fits in 32 bits, and has merged both roundings and the zero point into an odd `offset` and one right `shift`. */
typedef struct {
  int32_t multiplier, shift, offset;
} ap_scale;

/* At -O3, GCC unrolls a short loop before it would have made vector instructions of it. */
#if defined(__GNUC__) && __GNUC__ >= 8
#define AP_KEEP_LOOP _Pragma("GCC unroll 4")
#else
#define AP_KEEP_LOOP
#endif

/* A pixel's sums that wait on the stack. There are fewer in the builds whose frames are largest. */
#if !defined(__OPTIMIZE__)
#define AP_HELD_SUMS 4
#elif defined(__clang__) && defined(__thumb__) && !defined(__thumb2__)
#define AP_HELD_SUMS 8
#else
#define AP_HELD_SUMS AP_MAX_LANES
#endif

/* An `ap_finish`, for `scales` that are an array of `ap_scale`. */
void ap_conv_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out);

#endif
