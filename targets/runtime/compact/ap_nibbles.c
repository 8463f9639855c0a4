#include "ap_nibbles.h"

#include "ap_apart.h"
#include "ap_packed.h"
#include "ap_sum_int8_line_loops.h"

/* The products of so many inputs add up within 16 bits. */
enum { SAFE_INPUTS = 16, WEIGHT_OFFSET = 8 };

#define AP_TWO_WEIGHTS(word, shift) ((word) >> (shift) & 0x000F000Fu)

static inline void add_halves(uint32_t *sums, uint32_t halves) {
  const uint32_t lower = (uint32_t)(int16_t)halves;
  sums[0] += lower;
  sums[1] += (uint32_t)((int32_t)(halves - lower) >> 16);
}

/* Of an even number of inputs. */
AP_HOT AP_APART void add_pairs(uint32_t *sums, const int8_t *in, const uint32_t *weights, int32_t count) {
  for (; count > 0; count -= SAFE_INPUTS) {
    const int8_t *const end = in + (count < SAFE_INPUTS ? count : SAFE_INPUTS);
    uint32_t first = 0, second = 0;
    AP_SCALAR_LOOP
    do {
      const uint32_t word = *weights++, x = (uint32_t)in[0], y = (uint32_t)in[1];
      first += x * AP_TWO_WEIGHTS(word, 0) + y * AP_TWO_WEIGHTS(word, 8);
      second += x * AP_TWO_WEIGHTS(word, 4) + y * AP_TWO_WEIGHTS(word, 12);
      in += 2;
    } while (in != end);
    add_halves(sums, first);
    add_halves(sums + 2, second);
  }
}

static inline void add_block(uint32_t *sums, const int8_t *in, const uint32_t *weights, int32_t count) {
  add_pairs(sums, in, weights, count & ~1);
  if (count & 1) {
    const uint32_t word = weights[count / 2], x = (uint32_t)in[count - 1];
    add_halves(sums, x * AP_TWO_WEIGHTS(word, 0));
    add_halves(sums + 2, x * AP_TWO_WEIGHTS(word, 4));
  }
}

AP_HOT AP_APART void store_block(const ap_call *call, const uint32_t *sums, int32_t channel, int8_t *out) {
  const ap_nibbles_params *p = call->params;
  const int32_t scale_step = p->scale_step, low = p->low, high = p->high, zero_point = p->zero_point;
  const int32_t *scale = (const int32_t *)ap_data(call, p->scales) + channel * scale_step;
  const uint32_t *end = sums + (p->channels - channel < AP_NIBBLE_LANES ? p->channels - channel : AP_NIBBLE_LANES);
  AP_SCALAR_LOOP
  for (out += channel; sums != end; scale += scale_step) {
    *out++ = (int8_t)(ap_clamp(ap_rescale((int32_t)*sums++, scale[0], scale[1]), low, high) + zero_point);
  }
}

/* `out` is NULL for every part but the last. */
AP_HOT static void multiply(const ap_call *call, const int8_t *in, int32_t part, int8_t *out) {
  const ap_nibbles_params *p = call->params;
  const int32_t depth = p->depth, block_words = (depth + 1) / 2;
  const int32_t blocks = (p->channels + AP_NIBBLE_LANES - 1) / AP_NIBBLE_LANES;
  const uint32_t *weights = (const uint32_t *)ap_data(call, p->weights) + part * blocks * block_words;
  const uint32_t *starts = part ? call->scratch : ap_data(call, p->bias);
  const uint32_t excess = WEIGHT_OFFSET * add_line(0, in, depth);
  for (int32_t channel = 0; channel < p->channels; channel += AP_NIBBLE_LANES, weights += block_words) {
    uint32_t own[AP_NIBBLE_LANES];
    uint32_t *sums = out ? own : (uint32_t *)call->scratch + channel;
    sums[0] = starts[0] - excess, sums[1] = starts[1] - excess;
    sums[2] = starts[2] - excess, sums[3] = starts[3] - excess;
    starts += AP_NIBBLE_LANES;
    add_block(sums, in, weights, depth);
    if (out) store_block(call, sums, channel, out);
  }
}

AP_HOT int ap_nibbles(const ap_call *call) {
  const ap_nibbles_params *p = call->params;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int32_t part = unit % p->parts;
    const int8_t *in = ap_row(call, 0, unit);
    int8_t *out = part == p->parts - 1 ? ap_row(call, 1, unit / p->parts) : NULL;
    for (int32_t vector = 0; vector < p->vectors; vector++) {
      multiply(call, in + vector * p->depth, part, out ? out + vector * p->channels : NULL);
    }
  }
  return 0;
}
