/* The walk of a pool. Its kernel's parameters start with an `ap_window`, and it writes one pixel after the other. */
#ifndef AP_POOL_H
#define AP_POOL_H

#include "ap_window.h"

enum { AP_POOL_AVERAGE, AP_POOL_MAX, AP_POOL_L2 };

/* A taller window lists its rows in scratch. */
enum { AP_POOL_ROWS_ON_STACK = 16 };

/* The part of a window that lies inside the image: `columns` pixels from each `corner + row_offsets[i]`. */
typedef struct {
  const uint8_t *corner;
  const int32_t *row_offsets;
  int32_t rows, columns;
} ap_pool_patch;

typedef void ap_pool_pixel(const void *params, const ap_pool_patch *patch, void *out);

int ap_pool_pixels(const ap_call *call, int32_t item_bytes, ap_pool_pixel *pool);

#endif
