#include "ap_lane_means.h"

#include "ap_packed.h"

/* The reciprocal is a little too large: enough to push a half away from zero, too little to move anything else. */
void ap_mean_lanes(int8_t *out, const int16_t *sums, int32_t lanes, int32_t terms, int32_t low, int32_t high) {
  const int32_t reciprocal = (1 << 30) / terms + 1;
  const int16_t *end = sums + lanes;
  if (high - low == 255) {
    do *out++ = (int8_t)ap_high_word(4 * *sums++, reciprocal);
    while (sums != end);
  } else {
    do *out++ = (int8_t)ap_clamp(ap_high_word(4 * *sums++, reciprocal), low, high);
    while (sums != end);
  }
}
