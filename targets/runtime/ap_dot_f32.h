/* Four dot products of floats at once, laid out as in ap_dot.h. Each sum grows in the order of its terms. */
#ifndef AP_DOT_F32_H
#define AP_DOT_F32_H

#include <stdint.h>

void ap_dot_f32(float sums[4], const float *input, const float *weights, int32_t stride, int32_t count);

#endif
