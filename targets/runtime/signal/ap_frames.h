/* SignalDelay, SignalFramer and SignalStacker. A lane is its `kept` int16 samples followed by the input's, and frame
 * f is the `size` from `f * step` of those. With a clock, a frame that comes while it waits is 0, and not valid. */
#ifndef AP_FRAMES_H
#define AP_FRAMES_H

#include "ap_runtime.h"

typedef struct {
  int32_t lanes, frames, kept, size, step;
  int32_t has_clock, later_wait;
} ap_frames_params;

int ap_frames(const ap_call *call);

#endif
