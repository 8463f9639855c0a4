/* Dot products of floats, laid out as in ap_dot.h. Each sum grows in the order of its terms. */
#ifndef AP_DOT_F32_H
#define AP_DOT_F32_H

#include "ap_dot.h"

void ap_dot_f32(float *sums, const float *input, const float *weights, const ap_dot_shape *shape);

#endif
