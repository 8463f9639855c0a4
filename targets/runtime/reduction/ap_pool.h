/* The walk of a pool. Its kernel's parameters start with an `ap_window`, and it writes one pixel after the other. */
#ifndef AP_POOL_H
#define AP_POOL_H

#include "ap_lanes.h"
#include "ap_window.h"

enum { AP_POOL_AVERAGE, AP_POOL_MAX, AP_POOL_L2 };

/* A taller window lists its rows in scratch. */
enum { AP_POOL_ROWS_ON_STACK = 16 };

/* The patch is the part of a window that lies inside the image. */
typedef void ap_pool_pixel(const void *params, const ap_lanes *patch, void *out);

int ap_pool_pixels(const ap_call *call, int32_t item_bytes, ap_pool_pixel *pool);

#endif
