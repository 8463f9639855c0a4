/* From a convolution's sums to its outputs, in portable C. */
#ifndef AP_CONV_SCALE_H
#define AP_CONV_SCALE_H

#include "ap_conv.h"

typedef struct {
  int32_t multiplier, shift;
} ap_scale;

/* An `ap_finish`, for `scales` that are an array of `ap_scale`. */
void ap_conv_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out);

#endif
