/* SignalWindow: int16 samples times a window's weights, shifted down and saturated. */
#ifndef AP_TAPER_H
#define AP_TAPER_H

#include "ap_runtime.h"

typedef struct {
  int32_t windows, size, shift;
} ap_taper_params;

int ap_taper(const ap_call *call);

#endif
