#include "ap_log_softmax.h"

#include "ap_fixed_functions.h"

/* In Q31. The last four are the coefficients of a rational approximation about the fourth root of a half. */
enum {
  LOG_2 = 1488522236,
  FOURTH_ROOT_HALF = 1805811301,
  NUMERATOR_CUBIC = 117049297,
  DENOMINATOR_SQUARE = 127690142,
  DENOMINATOR_CONSTANT = 1057819769,
  DENOMINATOR_LINEAR = 638450708
};

static int32_t times(int32_t a, int32_t b) { return ap_doubling_high_mul(a, b); }

/* log(x) from Q19 to Q26, for x >= 1. Powers of two, or of its root, first bring x near the approximation's centre. */
static int32_t logarithm(int32_t x) {
  const int32_t zeros = ap_leading_zeros((uint32_t)x);
  const int32_t headroom = ap_leading_zeros((uint32_t)times(x, AP_SQRT_HALF)) - 1;
  const int32_t by_root = ap_saturating_shift(times(x << (zeros - 1), AP_SQRT_HALF), 1);
  const int32_t by_two = ap_saturating_shift(x, headroom), r = by_root < by_two ? by_root : by_two;
  const int32_t quarters_by_root = 4 * (12 - zeros) + 1, quarters_by_two = 4 * (12 - headroom) - 1;
  const int32_t power = (quarters_by_root > quarters_by_two ? quarters_by_root : quarters_by_two) * (1 << 23);
  const int32_t mean = (int32_t)(((uint32_t)r + FOURTH_ROOT_HALF + 1) >> 1);
  const int32_t q = 2 * (r - FOURTH_ROOT_HALF), square = times(q, q);
  const int32_t numerator = times(q, r) + times(times(q, square), NUMERATOR_CUBIC);
  const int32_t excess =
      times(mean, DENOMINATOR_CONSTANT + q + times(DENOMINATOR_SQUARE, square)) + times(DENOMINATOR_LINEAR, q);
  const int32_t fraction = times(ap_rounding_shift(numerator, 6), ap_reciprocal((uint32_t)excess + 0x80000000u));
  return 2 * (times(power, LOG_2) + fraction);
}

/* In Q26. A line can be so long that its sum passes the 4,096 that Q19 holds, and is then halved until it fits. */
static int32_t log_of_sum(const uint32_t *table, const uint8_t *in, int32_t depth, uint32_t largest) {
  enum { TERMS_THAT_FIT = 2048, LOG_2_IN_Q26 = LOG_2 >> 5 };
  uint64_t sum = 0;
  int32_t halvings = 0;
  for (; depth > 0; depth -= TERMS_THAT_FIT) {
    const int32_t count = depth < TERMS_THAT_FIT ? depth : TERMS_THAT_FIT;
    sum += ap_sum_exponentials(table, in, count, largest);
    in += count;
  }
  for (; sum > INT32_MAX; sum >>= 1) halvings++;
  return logarithm((int32_t)sum) + halvings * LOG_2_IN_Q26;
}

static void log_softmax(const ap_call *call, const void *from, void *to) {
  const ap_log_softmax_params *p = call->params;
  const uint8_t *in = from;
  const int32_t depth = p->lines.depth;
  const uint32_t flip = p->exp.flip, largest = ap_largest_byte(in, depth, flip);
  const int32_t log_sum = log_of_sum(ap_data(call, p->exp.table), in, depth, largest);
  const int32_t lowest = (int32_t)((uint32_t)log_sum + 0x80000000u);
  const int32_t underflow = ap_rescale(lowest, p->reverse_multiplier, p->reverse_shift);
  for (int32_t i = 0; i < depth; i++) {
    const int32_t difference = -(int32_t)(uint8_t)(largest - in[i]);
    int32_t steps = -255;
    if (difference >= -p->radius && difference > underflow) {
      const int32_t scaled = ap_rescale(difference, p->multiplier, p->shift);
      steps = ap_rounding_shift((int32_t)((uint32_t)scaled - (uint32_t)log_sum), 22);
    }
    ((uint8_t *)to)[i] = (uint8_t)((uint32_t)ap_clamp(steps + 255, 0, 255) ^ flip);
  }
}

int ap_log_softmax(const ap_call *call) { return ap_map_lines(call, log_softmax); }
