/* The sums of neighbouring channels, in plain C. */
#ifndef AP_DEPTHWISE_LOOPS_H
#define AP_DEPTHWISE_LOOPS_H

enum { AP_DEPTHWISE_LANES = 4 };

#define AP_TAP(i)                                                                       \
  do {                                                                                  \
    const int8_t *const in = tap[i] + at;                                               \
    s0 += (ap_sum)(in[0] * w[4 * (i)]), s1 += (ap_sum)(in[1] * w[4 * (i) + 1]);         \
    s2 += (ap_sum)(in[2] * w[4 * (i) + 2]), s3 += (ap_sum)(in[3] * w[4 * (i) + 3]);     \
  } while (0)

/* `count` is a multiple of the lanes, and not 0. The tests between taps keep a compiler from loading for several at
 * once, for which it lacks the registers. */
AP_HOT AP_APART void sum_lanes(ap_sum *sums, const ap_taps *taps, int32_t at, int32_t channel, int32_t count) {
  const int8_t *weights = taps->weights + channel * taps->count;
  const ap_sum *bias = taps->bias + channel, *const end = bias + count;
  do {
    ap_sum s0 = bias[0], s1 = bias[1], s2 = bias[2], s3 = bias[3];
    const int8_t *const *tap = taps->first, *w = weights;
    for (int32_t left = taps->count;; tap += 3, w += 12) {
      AP_TAP(0);
      if (left == 1) break;
      AP_TAP(1);
      if ((left -= 3) < 0) break;
      AP_TAP(2);
      if (!left) break;
    }
    sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
    sums += 4, bias += 4, weights += 4 * taps->count, at += 4;
  } while (bias != end);
}

#endif
