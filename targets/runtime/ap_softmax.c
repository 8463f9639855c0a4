#include "ap_softmax.h"

#include "ap_fixed_functions.h"

static void softmax(const ap_call *call, const void *from, void *to) {
  const ap_softmax_params *p = call->params;
  const ap_exponentials exp = p->exp;
  const int32_t *table = ap_data(call, exp.table);
  const uint8_t *in = from;
  const int32_t depth = p->lines.depth, out_bits = 8 * p->lines.out_bytes, low = p->low;
  const uint32_t largest = ap_largest_byte(&exp, in, depth), sum = ap_sum_exponentials(&exp, table, in, depth, largest);
  const int32_t headroom = ap_leading_zeros(sum), reciprocal = ap_reciprocal(sum << headroom);
  const int32_t to_halves = 12 - headroom + 30 - out_bits;
  const int32_t shift = to_halves < 31 ? to_halves : 31, most = (1 << out_bits) - 1;
  for (int32_t i = 0; i < depth; i++) {
    int32_t share = ap_doubling_high_mul(ap_exponential(table, exp.last, largest - (in[i] ^ exp.flip)), reciprocal);
    int32_t steps = ((share >> shift) + 1) >> 1;
    int32_t stored = (steps < most ? steps : most) + low;
    if (out_bits == 8) {
      ((uint8_t *)to)[i] = (uint8_t)stored;
    } else {
      ((int16_t *)to)[i] = (int16_t)stored;
    }
  }
}

int ap_softmax(const ap_call *call) { return ap_map_lines(call, softmax); }
