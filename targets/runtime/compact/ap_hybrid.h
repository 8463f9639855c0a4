/* A convolution, dense layer or matrix product of floats with int8 weights.
 *
 * Pixels go from left to right, in strips. All that a strip reads is rounded into the scratch (ap_matrix.h) before any
 * of it is written, a column after another, so each window is one run and a row of weights is
 * [size_x][size_y][channels].
 */
#ifndef AP_HYBRID_H
#define AP_HYBRID_H

#include "ap_matrix.h"
#include "ap_window.h"

/* The room for a pointer in the scratch. */
enum { AP_HYBRID_POINTER_BYTES = 8 };

typedef struct {
  ap_window window;
  ap_matrix matrix;
  ap_constant bias; /* float[rows], or absent */
  float levels;
  int32_t strip;        /* in pixels; 1 if the window is dilated across */
  int32_t is_pointwise; /* the window is one pixel, and never padding */
  int32_t batch_stride; /* from the weights of one batch entry to those of the next */
  int32_t accumulates;  /* one output pixel, with a unit for each input row; the scratch starts with its sums */
  float low, high;      /* if it accumulates, the limits of the last sums */
} ap_hybrid_params;

int ap_hybrid(const ap_call *call);

#endif
