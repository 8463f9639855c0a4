#include "ap_softmax.h"

#include "ap_fixed_functions.h"

/* What takes an input to its share of the output's range. */
typedef struct {
  const uint32_t *table;
  uint32_t largest, reciprocal;
  int32_t shift; /* at most 31 */
  int32_t low;
} shares;

/* Both roundings are one addend. */
static inline int32_t share_of(shares s, uint8_t value, uint32_t most) {
  const uint64_t product = (uint64_t)s.table[(uint8_t)(s.largest - value)] * (2 * s.reciprocal);
  const uint32_t steps = ((uint32_t)(product >> 32) + ((uint32_t)product >> 31) + (1u << (s.shift - 1))) >> s.shift;
  return (int32_t)(steps < most ? steps : most) + s.low;
}

#include "ap_softmax_loops.h"

static void softmax(const ap_call *call, const void *from, void *to) {
  const ap_softmax_params *p = call->params;
  const uint32_t *table = ap_data(call, p->exp.table);
  const uint8_t *in = from;
  const int32_t depth = p->lines.depth;
  const uint32_t largest = ap_largest_byte(in, depth, p->exp.flip);
  const uint32_t sum = ap_sum_exponentials(table, in, depth, largest);
  const int32_t headroom = ap_leading_zeros(sum);
  shares s = {table, largest, (uint32_t)ap_reciprocal(sum << headroom), 43 - headroom - 8 * p->lines.out_bytes, p->low};
  if (s.shift > 31) s.shift = 31, s.reciprocal = 0;
  if (p->lines.out_bytes == 1) {
    store_bytes(s, in, depth, to);
  } else {
    for (int32_t i = 0; i < depth; i++) ((int16_t *)to)[i] = (int16_t)share_of(s, in[i], UINT16_MAX);
  }
}

int ap_softmax(const ap_call *call) { return ap_map_lines(call, softmax); }
