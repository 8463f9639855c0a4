/* A convolution, dense layer or matrix product of floats with int8 weights.
 *
 * Each window is rounded into the scratch (ap_matrix.h) before its pixel is written. Pixels go from left to right.
 */
#ifndef AP_HYBRID_H
#define AP_HYBRID_H

#include "ap_matrix.h"
#include "ap_window.h"

typedef struct {
  ap_window window;
  ap_matrix matrix;
  ap_constant bias; /* float[rows], or absent */
  float levels;
  int32_t batch_stride; /* from the weights of one batch entry to those of the next */
  int32_t accumulates;  /* one output pixel, with a unit for each input row; the scratch starts with its sums */
  float low, high;      /* if it accumulates, the limits of the last sums */
} ap_hybrid_params;

int ap_hybrid(const ap_call *call);

#endif
