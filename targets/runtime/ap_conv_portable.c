#include "ap_conv_portable.h"

enum { AP_LANES = 4 };

/* One input against four channels. A macro, so that it is unrolled at every level of optimisation. */
#define AP_STEP(i)                               \
  do {                                           \
    int32_t x = in[i];                           \
    s0 += (ap_sum)(x * weights[4 * (i)]);        \
    s1 += (ap_sum)(x * weights[4 * (i) + 1]);    \
    s2 += (ap_sum)(x * weights[4 * (i) + 2]);    \
    s3 += (ap_sum)(x * weights[4 * (i) + 3]);    \
  } while (0)

static void dot(ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count) {
  ap_sum s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  for (const int8_t *end = in + (count & ~3); in != end; in += 4, weights += 16) {
    AP_STEP(0);
    AP_STEP(1);
    AP_STEP(2);
    AP_STEP(3);
  }
  for (const int8_t *end = in + (count & 3); in != end; in++, weights += 4) AP_STEP(0);
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

/* Every channel of one pixel, from all of its inputs in one run. */
static void multiply(const ap_call *call, const int8_t *in, int8_t *out) {
  const ap_conv_params *p = call->params;
  const int32_t depth = p->window.size_y * p->run_depth;
  const int8_t *weights = ap_data(call, p->weights);
  const ap_sum *bias = ap_data(call, p->bias);
  ap_sum sums[AP_MAX_LANES];
  for (int32_t channel = 0; channel < p->out_channels; channel += AP_MAX_LANES) {
    int32_t count = p->out_channels - channel < AP_MAX_LANES ? p->out_channels - channel : AP_MAX_LANES;
    for (ap_sum *block = sums; block < sums + count; block += AP_LANES, bias += AP_LANES) {
      block[0] = bias[0], block[1] = bias[1], block[2] = bias[2], block[3] = bias[3];
      dot(block, in, weights, depth);
      weights += AP_LANES * depth;
    }
    ap_conv_finish(call, sums, channel, count, out + channel);
  }
}

static void gather(const ap_call *call, int32_t slot, int32_t at, const int8_t *from, int32_t count, int32_t pixels,
                   int32_t step) {
  (void)slot, (void)pixels, (void)step;
  int8_t *to = (int8_t *)call->scratch + at;
  const int8_t *end = from + count;
  do *to++ = *from++;
  while (from != end);
}

static void multiply_patch(const ap_call *call, int8_t *const *out, int32_t pixels) {
  (void)pixels;
  multiply(call, call->scratch, *out);
}

static void multiply_pixel(const ap_call *call, const int8_t *const *in, int8_t *const *out, int32_t pixels) {
  (void)pixels;
  multiply(call, *in, *out);
}

static int by_blocks(const ap_call *call, int accumulates) {
  return ap_conv_by_blocks(call, accumulates, AP_LANES, dot, ap_conv_finish);
}

int ap_conv_patches(const ap_call *call) { return ap_conv_by_patches(call, gather, multiply_patch); }

int ap_conv_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply_pixel); }

int ap_conv_blocks(const ap_call *call) { return by_blocks(call, 0); }

int ap_conv_accumulate(const ap_call *call) { return by_blocks(call, 1); }
