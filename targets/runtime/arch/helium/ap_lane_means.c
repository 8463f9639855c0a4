#include "ap_lane_means.h"

#include "ap_packed.h"

/* The reciprocal is a little too large: enough to push a half away from zero, too little to move anything else. */
void ap_mean_lanes(int8_t *out, const int16_t *sums, int32_t lanes, int32_t terms, int32_t low, int32_t high) {
  const int32_t reciprocal = (1 << 30) / terms + 1;
  __asm__ volatile(
      "vdup.32 q1, %[low]\n"
      "vdup.32 q2, %[high]\n"
      "dlstp.32 lr, %[lanes]\n"
      "1: vldrh.s32 q0, [%[sums]], #8\n"
      "vadd.i32 q0, q0, q0\n"
      "vqrdmulh.s32 q0, q0, %[reciprocal]\n"
      "vmax.s32 q0, q0, q1\n"
      "vmin.s32 q0, q0, q2\n"
      "vstrb.32 q0, [%[out]], #4\n"
      "letp lr, 1b"
      : [sums] "+&l"(sums), [out] "+&l"(out)
      : [lanes] "r"(lanes), [reciprocal] "r"(reciprocal), [low] "r"(low), [high] "r"(high)
      : "lr", "q0", "q1", "q2", "memory");
}
