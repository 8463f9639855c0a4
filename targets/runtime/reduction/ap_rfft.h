/* RFFT2D. Each plane is cropped or padded with zeros, and transformed within its output, which needs no scratch. */
#ifndef AP_RFFT_H
#define AP_RFFT_H

#include "ap_map.h"

typedef struct {
  int32_t planes; /* in a row */
  int32_t in_height, in_width;
  int32_t height, width; /* powers of two; the output has width / 2 + 1 columns */
  int32_t quarter;       /* steps in a quarter of a turn */
  ap_constant sines;     /* quarter + 1 floats, from 0 to 1 */
} ap_rfft_params;

int ap_rfft(const ap_call *call);

#endif
