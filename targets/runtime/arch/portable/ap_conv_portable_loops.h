/* One pixel's sums for AP_LANES channels, in plain C. */
#ifndef AP_CONV_PORTABLE_LOOPS_H
#define AP_CONV_PORTABLE_LOOPS_H

/* Whether there are registers for two pixels' sums. */
#if defined(__arm__)
#define AP_SHARES_WEIGHTS 0
#else
#define AP_SHARES_WEIGHTS 1
#endif

enum { AP_LANES = 4 };

/* One input against four channels. A macro, so that it is unrolled at every level of optimisation. */
#define AP_STEP(i)                            \
  do {                                        \
    const int32_t x = in[i];                  \
    s0 += (ap_sum)(x * weights[4 * (i)]);     \
    s1 += (ap_sum)(x * weights[4 * (i) + 1]); \
    s2 += (ap_sum)(x * weights[4 * (i) + 2]); \
    s3 += (ap_sum)(x * weights[4 * (i) + 3]); \
  } while (0)

AP_HOT static void dot(ap_sum *sums, const ap_sum *start, const int8_t *in, const int8_t *weights, int32_t count) {
  ap_sum s0 = start[0], s1 = start[1], s2 = start[2], s3 = start[3];
  AP_SCALAR_LOOP
  for (const int8_t *end = in + (count & ~3); in != end; in += 4, weights += 16) {
    AP_STEP(0);
    AP_STEP(1);
    AP_STEP(2);
    AP_STEP(3);
  }
  AP_SCALAR_LOOP
  for (const int8_t *end = in + (count & 3); in != end; in++, weights += 4) AP_STEP(0);
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

#endif
