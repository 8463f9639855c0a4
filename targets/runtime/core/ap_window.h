/* A window that slides over an NHWC tensor. Unit u is output row u % out_height of batch entry u / out_height. */
#ifndef AP_WINDOW_H
#define AP_WINDOW_H

#include "ap_runtime.h"

typedef struct {
  int32_t height, width, channels; /* of the input */
  int32_t out_height, out_width;
  int32_t size_y, stride_y, dilation_y, pad_y;
  int32_t size_x, stride_x, dilation_x, pad_x;
} ap_window;

/* The input row under kernel row `tap` for a unit, or NULL where that is padding. */
static inline const void *ap_window_row(const ap_call *call, const ap_window *window, int32_t unit, int32_t tap) {
  int32_t first_row = 0;
  if (unit >= window->out_height) {
    first_row = unit / window->out_height * window->height;
    unit %= window->out_height;
  }
  int32_t y = unit * window->stride_y - window->pad_y + tap * window->dilation_y;
  return (uint32_t)y < (uint32_t)window->height ? ap_row(call, 0, first_row + y) : NULL;
}

#endif
