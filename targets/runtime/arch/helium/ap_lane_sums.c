#include "ap_lane_sums.h"

#include "ap_lanes_loop.h"

AP_ASSEMBLY(ap_sum_lanes, (const ap_lanes *lanes, int32_t count, int starts, int16_t *sums),
  "clz r2, r2\n lsrs r2, r2, #5\n" /* 1 if the sums are kept, else 0 */
  AP_LANES_LOOP(16, 8, "vldrh.u16 q0, [r3]\n vmul.i16 q0, q0, r2\n", "vldrb.s16 q1, [r0]\n vadd.i16 q0, q0, q1\n",
                "vstrh.16 q0, [r3], #16\n"))
