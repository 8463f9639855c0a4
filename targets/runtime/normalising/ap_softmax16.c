#include "ap_softmax16.h"

#include "ap_fixed_functions.h"
#include "ap_interpolate.h"

static void softmax(const ap_call *call, const void *from, void *to) {
  const ap_softmax16_params p = *(const ap_softmax16_params *)call->params;
  const int16_t *exponential = ap_data(call, p.exponential), *in = from;
  int16_t *out = to;
  int32_t largest = INT16_MIN;
  uint32_t sum = 0;
  for (int32_t i = 0; i < p.lines.depth; i++) largest = in[i] > largest ? in[i] : largest;
  for (int32_t i = 0; i < p.lines.depth; i++) {
    int32_t difference = ap_rescale(in[i] - largest, p.multiplier, p.shift);
    out[i] = (int16_t)ap_interpolate16(exponential, (difference < 0 ? difference : 0) + 65535);
    if (sum < INT32_MAX - INT16_MAX) sum += (uint32_t)out[i];
  }
  const int32_t zeros = ap_leading_zeros(sum), shift = 31 - zeros;
  const int32_t mantissa = (int32_t)(((sum << (zeros - 1)) + (1 << 13)) >> 14);
  const int32_t reciprocal = ap_interpolate16(ap_data(call, p.reciprocal), mantissa - 65536);
  for (int32_t i = 0; i < p.lines.depth; i++) {
    int32_t share = (out[i] * reciprocal + (1 << (shift - 1))) >> shift;
    out[i] = (int16_t)(share < INT16_MAX ? share : INT16_MAX);
  }
}

int ap_softmax16(const ap_call *call) { return ap_map_lines(call, softmax); }
