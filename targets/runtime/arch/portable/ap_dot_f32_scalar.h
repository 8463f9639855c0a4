/* Four rows of float products, each summed in order. */
#ifndef AP_DOT_F32_SCALAR_H
#define AP_DOT_F32_SCALAR_H

#include "ap_dot_f32_fours.h"

AP_HOT static void add_four_rows(float sums[4], const float *input, const float *weights, int32_t stride,
                                 int32_t count) {
  const float *w0 = weights, *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride, *end = input + count;
  float s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  AP_ADD_FOURS();
  while (input != end) {
    const float value = *input++;
    s0 += value * *w0++;
    s1 += value * *w1++;
    s2 += value * *w2++;
    s3 += value * *w3++;
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

#endif
