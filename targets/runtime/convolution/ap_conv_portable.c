#define AP_MAX_PATCHES 2

#include "ap_conv_portable.h"

#include "ap_conv_gather.h"
#include "ap_conv_portable_loops.h"

enum { AP_HELD = (int)AP_HELD_SUMS < AP_LANES ? AP_LANES : (int)AP_HELD_SUMS };

#if !AP_SHARES_WEIGHTS

/* Too few registers for two pixels' sums. */
static inline void dot_two(ap_sum *sums, const ap_sum *start, const int8_t *in, const int8_t *next,
                           const int8_t *weights, int32_t count) {
  dot(sums, start, in, weights, count);
  dot(sums + AP_HELD, start, next, weights, count);
}

#else

#define AP_PRODUCTS(sum, other, weight) sum += (ap_sum)(x * (weight)), other += (ap_sum)(y * (weight))
#define AP_STEP_TWO(i)                          \
  do {                                          \
    const int32_t x = in[i], y = next[i];       \
    AP_PRODUCTS(s0, t0, weights[4 * (i)]);      \
    AP_PRODUCTS(s1, t1, weights[4 * (i) + 1]);  \
    AP_PRODUCTS(s2, t2, weights[4 * (i) + 2]);  \
    AP_PRODUCTS(s3, t3, weights[4 * (i) + 3]);  \
  } while (0)

/* Two pixels that share each load of a weight. The second's sums lie AP_HELD on. */
static inline void dot_two(ap_sum *sums, const ap_sum *start, const int8_t *in, const int8_t *next,
                           const int8_t *weights, int32_t count) {
  ap_sum s0 = start[0], s1 = start[1], s2 = start[2], s3 = start[3], t0 = s0, t1 = s1, t2 = s2, t3 = s3;
  for (const int8_t *end = in + (count & ~1); in != end; in += 2, next += 2, weights += 8) {
    AP_STEP_TWO(0);
    AP_STEP_TWO(1);
  }
  if (count & 1) AP_STEP_TWO(0);
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
  sums += AP_HELD;
  sums[0] = t0, sums[1] = t1, sums[2] = t2, sums[3] = t3;
}

#endif

/* Every channel of one or two pixels, each from all of its inputs in one run. */
AP_HOT static void multiply(const ap_call *call, const int8_t *const *in, int8_t *const *out,
                            int32_t pixels, void *scratch) {
  const ap_conv_params *p = call->params;
  const int32_t depth = p->window.size_y * p->run_depth;
  const int8_t *weights = ap_data(call, p->weights);
  const ap_sum *bias = ap_data(call, p->bias);
  ap_sum sums[2 * AP_HELD];
  (void)scratch;
  for (int32_t channel = 0; channel < p->out_channels; channel += AP_HELD) {
    const int32_t count = p->out_channels - channel < AP_HELD ? p->out_channels - channel : AP_HELD;
    for (ap_sum *block = sums; block < sums + count; block += AP_LANES, bias += AP_LANES, weights += AP_LANES * depth) {
      if (pixels == 1) {
        dot(block, bias, in[0], weights, depth);
      } else {
        dot_two(block, bias, in[0], in[1], weights, depth);
      }
    }
    ap_conv_finish(call, sums, channel, count, out[0] + channel);
    if (pixels > 1) ap_conv_finish(call, sums + AP_HELD, channel, count, out[1] + channel);
  }
}

AP_HOT static void add_dot(ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count) {
  dot(sums, sums, in, weights, count);
}

AP_HOT static int by_blocks(const ap_call *call, int accumulates) {
  return ap_conv_by_blocks(call, accumulates, AP_LANES, add_dot, ap_conv_finish);
}

AP_HOT int ap_conv_patches(const ap_call *call) {
  const ap_conv_params *p = call->params;
  return ap_conv_by_patches(call, 0, p->window.size_y * p->run_depth, gather, multiply);
}

AP_HOT int ap_conv_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply); }

AP_HOT int ap_conv_blocks(const ap_call *call) { return by_blocks(call, 0); }

AP_HOT int ap_conv_accumulate(const ap_call *call) { return by_blocks(call, 1); }
