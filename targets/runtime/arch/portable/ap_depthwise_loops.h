/* The sums of neighbouring channels, in plain C. */
#ifndef AP_DEPTHWISE_LOOPS_H
#define AP_DEPTHWISE_LOOPS_H

enum { AP_DEPTHWISE_LANES = 4 };

static inline void sum_lanes(ap_sum *sums, const ap_taps *taps, int32_t at, int32_t channel) {
  const ap_sum *bias = taps->bias + channel;
  ap_sum s0 = bias[0], s1 = bias[1], s2 = bias[2], s3 = bias[3];
  const int8_t *const *tap = taps->first, *w = taps->weights + channel;
  for (;; w += taps->channels) {
    const int8_t *in = *tap + at;
    s0 += (ap_sum)(in[0] * w[0]);
    s1 += (ap_sum)(in[1] * w[1]);
    s2 += (ap_sum)(in[2] * w[2]);
    s3 += (ap_sum)(in[3] * w[3]);
    if (++tap == taps->end) break;
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

#endif
