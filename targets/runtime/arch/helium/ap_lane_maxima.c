#include "ap_lane_maxima.h"

#include "ap_lanes_loop.h"

AP_ASSEMBLY(ap_max_lanes, (const ap_lanes *lanes, int32_t count, int32_t low, int8_t *out),
  AP_LANES_LOOP(8, 16, "vdup.8 q0, r2\n", "vldrb.u8 q1, [r0]\n vmax.s8 q0, q0, q1\n", "vstrb.8 q0, [r3], #16\n"))
