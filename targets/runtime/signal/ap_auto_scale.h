/* SignalFftAutoScale: shifts int16 samples up as far as the largest allows, and says by how much. */
#ifndef AP_AUTO_SCALE_H
#define AP_AUTO_SCALE_H

#include "ap_runtime.h"

typedef struct {
  int32_t count;
} ap_auto_scale_params;

int ap_auto_scale(const ap_call *call);

#endif
