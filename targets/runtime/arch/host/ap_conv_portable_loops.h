/* One pixel's sums for AP_LANES channels, for a compiler that vectorises. */
#ifndef AP_CONV_PORTABLE_LOOPS_H
#define AP_CONV_PORTABLE_LOOPS_H

#define AP_SHARES_WEIGHTS 0

enum { AP_LANES = 16 };

AP_HOT static void dot(ap_sum *sums, const ap_sum *start, const int8_t *in, const int8_t *weights, int32_t count) {
  ap_sum own[AP_LANES];
  for (int lane = 0; lane < AP_LANES; lane++) own[lane] = start[lane];
  for (int32_t i = 0; i < count; i++, weights += AP_LANES) {
    const int16_t x = in[i];
    AP_KEEP_LOOP
    for (int lane = 0; lane < AP_LANES; lane++) own[lane] += (ap_sum)(int16_t)(x * weights[lane]);
  }
  for (int lane = 0; lane < AP_LANES; lane++) sums[lane] = own[lane];
}

#endif
