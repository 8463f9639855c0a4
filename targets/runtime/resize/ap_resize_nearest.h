/* RESIZE_NEAREST_NEIGHBOR by any factor. A unit is an output row of one batch entry. */
#ifndef AP_RESIZE_NEAREST_H
#define AP_RESIZE_NEAREST_H

#include "ap_resize_rows.h"

typedef struct {
  int32_t height, out_height, out_width, pixel_bytes;
  ap_constant rows, columns; /* int32_t[]: the input row or column of each output one */
  ap_resize_repeat repeat;
} ap_resize_nearest_params;

int ap_resize_nearest(const ap_call *call);

#endif
