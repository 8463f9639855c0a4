/* One output from its sum and a merged scale, for a core whose branches cost less than its long multiplications. */
#ifndef AP_CONV_OUTPUT_H
#define AP_CONV_OUTPUT_H

/* sum * multiplier / 2^30, rounded down. Thumb-1 has no long multiplication, and its library's computes all 64 bits. */
static inline int32_t halves_of(int32_t sum, int32_t multiplier) {
#if defined(__thumb__) && !defined(__thumb2__)
  const int32_t a = (int32_t)((uint32_t)sum << 2), a_low = a & 0xFFFF, low = multiplier & 0xFFFF, high = multiplier >> 16;
  if (!(sum >> 16)) return (sum * high + (int32_t)((uint32_t)sum * (uint32_t)low >> 16)) >> 14;
  const int32_t middle = (a >> 16) * low + (int32_t)((uint32_t)a_low * (uint32_t)low >> 16);
  return (a >> 16) * high + (middle >> 16) + ((a_low * high + (middle & 0xFFFF)) >> 16);
#else
  return (int32_t)((int64_t)(int32_t)((uint32_t)sum << 2) * multiplier >> 32);
#endif
}

/* Under a positive multiplier, any sum below `floor_sum` gives `low`. The zero point lies between the limits. */
static inline int32_t merged_output(int32_t sum, const ap_scale *scale, int32_t floor_sum, int32_t low, int32_t high) {
  if (sum < floor_sum && scale->multiplier > 0) return low;
  int32_t value = halves_of(sum, scale->multiplier);
  if (value < 0) {
    value = (value - 2 + scale->offset) >> scale->shift;
    return value < low ? low : value;
  }
  value = (value + scale->offset) >> scale->shift;
  return value > high ? high : value;
}

#endif
