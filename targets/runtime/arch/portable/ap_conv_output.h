/* One output from its sum and a merged scale, for a core whose branches cost less than its long multiplications. */
#ifndef AP_CONV_OUTPUT_H
#define AP_CONV_OUTPUT_H

/* sum * multiplier / 2^30, rounded down. A macro, so that it takes no frame at any level of optimisation. */
#if AP_MULTIPLIES_HALVES
#define AP_HALVES(sum, multiplier)                            \
  (sum >> 16 ? ap_product_by_halves(sum, multiplier, 30, 0) \
             : (sum * (multiplier >> 16) + (int32_t)((uint32_t)sum * (uint32_t)(multiplier & 0xFFFF) >> 16)) >> 14)
#else
#define AP_HALVES(sum, multiplier) (int32_t)((int64_t)(int32_t)((uint32_t)sum << 2) * multiplier >> 32)
#endif

/* Under a positive multiplier, any sum below `floor_sum` gives `low`. The zero point lies between the limits. */
static inline int32_t merged_output(int32_t sum, const ap_scale *scale, int32_t floor_sum, int32_t low, int32_t high) {
  if (sum < floor_sum && scale->multiplier > 0) return low;
  int32_t value = AP_HALVES(sum, scale->multiplier);
  if (value < 0) {
    value = (value - 2 + scale->offset) >> scale->shift;
    return value < low ? low : value;
  }
  value = (value + scale->offset) >> scale->shift;
  return value > high ? high : value;
}

#endif
