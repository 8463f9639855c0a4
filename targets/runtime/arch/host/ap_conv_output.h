/* One output from its sum and a merged scale, without a branch to mispredict. */
#ifndef AP_CONV_OUTPUT_H
#define AP_CONV_OUTPUT_H

static inline int32_t merged_output(int32_t sum, const ap_scale *scale, int32_t floor_sum, int32_t low, int32_t high) {
  const int32_t halves = (int32_t)((int64_t)(int32_t)((uint32_t)sum << 2) * scale->multiplier >> 32);
  (void)floor_sum;
  return ap_clamp((halves + 2 * (halves >> 31) + scale->offset) >> scale->shift, low, high);
}

#endif
