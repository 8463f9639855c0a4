#include "ap_depthwise.h"

/* A window's taps. A sum takes its inputs from `at` bytes past each. */
typedef struct {
  const int8_t *const *first;
  int32_t count;
  const int8_t *weights;
  const ap_sum *bias;
} ap_taps;

#include "ap_depthwise_loops.h"

enum { AP_HELD = (int)AP_HELD_SUMS < AP_DEPTHWISE_LANES ? AP_DEPTHWISE_LANES : (int)AP_HELD_SUMS };

static inline const int8_t *weights_of(const ap_taps *taps, int32_t channel) {
  return taps->weights + (channel & -AP_DEPTHWISE_LANES) * taps->count + (channel & (AP_DEPTHWISE_LANES - 1));
}

/* Four channels, of which the first two share an input, as do the others. */
static inline void sum_pairs(ap_sum *sums, const ap_taps *taps, int32_t at, int32_t next_at, int32_t channel) {
  const ap_sum *bias = taps->bias + channel;
  ap_sum s0 = bias[0], s1 = bias[1], s2 = bias[2], s3 = bias[3];
  const int8_t *const *tap = taps->first, *const *const end = tap + taps->count;
  for (const int8_t *w = weights_of(taps, channel);; w += AP_DEPTHWISE_LANES) {
    const int32_t x = (*tap)[at], y = (*tap)[next_at];
    s0 += (ap_sum)(x * w[0]), s1 += (ap_sum)(x * w[1]), s2 += (ap_sum)(y * w[2]), s3 += (ap_sum)(y * w[3]);
    if (++tap == end) break;
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

static inline ap_sum sum_one(const ap_taps *taps, int32_t at, int32_t channel) {
  ap_sum sum = taps->bias[channel];
  const int8_t *const *tap = taps->first, *const *const end = tap + taps->count;
  for (const int8_t *w = weights_of(taps, channel);; w += AP_DEPTHWISE_LANES) {
    sum += (ap_sum)((*tap)[at] * *w);
    if (++tap == end) return sum;
  }
}

AP_HOT AP_APART void multiply(const ap_call *call, const int8_t *const *first_tap, int8_t *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const int32_t channels = p->out_channels, multiplier = channels / p->groups;
  const ap_taps taps = {first_tap, p->window.size_y * p->window.size_x, ap_data(call, p->weights),
                        ap_data(call, p->bias)};
  ap_sum sums[AP_HELD];
  for (int32_t pixel = 0; pixels > 0; pixels--, pixel += p->window.stride_x * p->groups, out += channels) {
    for (int32_t first = 0, at = pixel, repeats = 0; first < channels; first += AP_HELD) {
      const int32_t count = channels - first < AP_HELD ? channels - first : AP_HELD;
      int32_t i = multiplier == 1 ? count & -AP_DEPTHWISE_LANES : 0;
      if (i) sum_lanes(sums, &taps, at, first, i), at += i;
      for (; multiplier % 2 == 0 && i + 4 <= count; i += 4) {
        const int32_t first_at = at;
        if ((repeats += 2) == multiplier) repeats = 0, at++;
        sum_pairs(sums + i, &taps, first_at, at, first + i);
        if ((repeats += 2) == multiplier) repeats = 0, at++;
      }
      for (; i < count; i++) {
        sums[i] = sum_one(&taps, at, first + i);
        if (++repeats == multiplier) repeats = 0, at++;
      }
      ap_conv_finish(call, sums, first, count, out + first);
    }
  }
}

AP_HOT int ap_depthwise(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
