/* Int8 maximum pool over at most 2x2 pixels, with the DSP extension. The channels are a multiple of four, no window
 * passes the image's top or sides, and no activation limits the result. */
#ifndef AP_MAX_POOL_2X2_H
#define AP_MAX_POOL_2X2_H

#include "ap_window.h"

typedef struct {
  ap_window window;
} ap_max_pool_2x2_params;

int ap_max_pool_2x2(const ap_call *call);

#endif
