/* The sums of neighbouring channels, for a compiler that vectorises. */
#ifndef AP_DEPTHWISE_LOOPS_H
#define AP_DEPTHWISE_LOOPS_H

enum { AP_DEPTHWISE_LANES = 8 };

static inline void sum_block(ap_sum *sums, const ap_taps *taps, int32_t at, int32_t channel) {
  ap_sum own[AP_DEPTHWISE_LANES];
  for (int lane = 0; lane < AP_DEPTHWISE_LANES; lane++) own[lane] = taps->bias[channel + lane];
  const int8_t *w = taps->weights + channel * taps->count;
  for (int32_t tap = 0; tap < taps->count; tap++, w += AP_DEPTHWISE_LANES) {
    const int8_t *in = taps->first[tap] + at;
    AP_KEEP_LOOP
    for (int lane = 0; lane < AP_DEPTHWISE_LANES; lane++) own[lane] += (ap_sum)(int16_t)(in[lane] * w[lane]);
  }
  for (int lane = 0; lane < AP_DEPTHWISE_LANES; lane++) sums[lane] = own[lane];
}

static inline void sum_lanes(ap_sum *sums, const ap_taps *taps, int32_t at, int32_t channel, int32_t count) {
  for (int32_t i = 0; i < count; i += AP_DEPTHWISE_LANES) sum_block(sums + i, taps, at + i, channel + i);
}

#endif
