#include "ap_depthwise.h"

/* Four neighbouring channels, whose inputs lie `at` bytes past each tap. */
static void sum_four(ap_sum *sums, const ap_sum *bias, const int8_t *const *tap, const int8_t *const *end, int32_t at,
                     const int8_t *weights, int32_t channels) {
  ap_sum s0 = bias[0], s1 = bias[1], s2 = bias[2], s3 = bias[3];
  int32_t next = 0;
  do {
    const int8_t *in = *tap + at, *w = weights + next;
    s0 += (ap_sum)(in[0] * w[0]);
    s1 += (ap_sum)(in[1] * w[1]);
    s2 += (ap_sum)(in[2] * w[2]);
    s3 += (ap_sum)(in[3] * w[3]);
    next += channels;
  } while (++tap != end);
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

static ap_sum sum_one(ap_sum sum, const int8_t *const *tap, const int8_t *const *end, int32_t at, const int8_t *weights,
                      int32_t channels) {
  for (int32_t next = 0; tap != end; tap++, next += channels) sum += (ap_sum)((*tap)[at] * weights[next]);
  return sum;
}

static void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const int32_t channels = p->out_channels, multiplier = channels / p->groups;
  const int8_t *const *end = taps + p->window.size_y * p->window.size_x;
  const int8_t *weights = ap_data(call, p->weights);
  const ap_sum *bias = ap_data(call, p->bias);
  ap_sum sums[AP_MAX_LANES];
  for (int32_t at = 0; pixels > 0; pixels--, at += p->window.stride_x * p->groups, out += channels) {
    for (int32_t first = 0; first < channels; first += AP_MAX_LANES) {
      int32_t count = channels - first < AP_MAX_LANES ? channels - first : AP_MAX_LANES, i = 0, c = first;
      if (multiplier == 1) {
        for (; i + 4 <= count; i += 4, c += 4) sum_four(sums + i, bias + c, taps, end, at + c, weights + c, channels);
      }
      for (; i < count; i++, c++) sums[i] = sum_one(bias[c], taps, end, at + c / multiplier, weights + c, channels);
      ap_conv_finish(call, sums, first, count, out + first);
    }
  }
}

int ap_depthwise(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
