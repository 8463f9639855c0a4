/* The sums of neighbouring channels, for a compiler that vectorises. */
#ifndef AP_DEPTHWISE_LOOPS_H
#define AP_DEPTHWISE_LOOPS_H

enum { AP_DEPTHWISE_LANES = 8 };

static inline void sum_lanes(ap_sum *sums, const ap_taps *taps, int32_t at, int32_t channel) {
  ap_sum own[AP_DEPTHWISE_LANES];
  for (int lane = 0; lane < AP_DEPTHWISE_LANES; lane++) own[lane] = taps->bias[channel + lane];
  const int8_t *weights = taps->weights;
  for (const int8_t *const *tap = taps->first; tap != taps->end; tap++, weights += taps->channels) {
    const int8_t *in = *tap + at, *w = weights + channel;
    AP_KEEP_LOOP
    for (int lane = 0; lane < AP_DEPTHWISE_LANES; lane++) own[lane] += (ap_sum)(int16_t)(in[lane] * w[lane]);
  }
  for (int lane = 0; lane < AP_DEPTHWISE_LANES; lane++) sums[lane] = own[lane];
}

#endif
