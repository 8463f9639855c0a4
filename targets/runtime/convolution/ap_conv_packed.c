#define AP_MAX_PATCHES 2

#include "ap_conv_packed.h"

#include "ap_conv_gather.h"

enum { AP_BLOCK = 4, AP_HALF = 1 << 15 };

#define AP_PACK(i) words[i] = (uint32_t)(first[i] + second[i] * 65536)

static inline void pack(uint32_t *words, const int8_t *first, const int8_t *second, int32_t count) {
  for (const int8_t *end = first + (count & ~3); first != end; first += 4, second += 4, words += 4) {
    AP_PACK(0), AP_PACK(1), AP_PACK(2), AP_PACK(3);
  }
  for (const int8_t *end = first + (count & 3); first != end; first++, second++, words++) AP_PACK(0);
}

/* Macros, so that they are unrolled at every level of optimisation. Adding a half rounds the upper half of a sum. */
#define AP_START(lane) ap_sum upper##lane = bias[lane], whole##lane = bias[lane] * 65537u - halves;
#define AP_ADD(lane)                                                                           \
  sum = AP_HALF + x * (uint32_t)these[lane] + y * (uint32_t)these[AP_BLOCK + lane];            \
  whole##lane += sum, upper##lane += (ap_sum)((int32_t)sum >> 16);
#define AP_END(lane) sums[lane] = whole##lane - (upper##lane << 16), sums[AP_HELD_SUMS + lane] = upper##lane;
#define AP_STEP(i)                                           \
  do {                                                       \
    const uint32_t x = words[2 * i], y = words[2 * i + 1];   \
    const int8_t *const these = weights + 2 * AP_BLOCK * i;  \
    uint32_t sum;                                            \
    AP_EACH_LANE(AP_ADD)                                     \
  } while (0)

/* As many channels at once as there are registers for. */
#if defined(__arm__) || defined(__XTENSA__)
enum { AP_AT_ONCE = 2 };
#define AP_EACH_LANE(DO) DO(0) DO(1)
#else
enum { AP_AT_ONCE = 4 };
#define AP_EACH_LANE(DO) DO(0) DO(1) DO(2) DO(3)
#endif

/* The second pixel's sums lie AP_HELD_SUMS on. A step takes two inputs. */
AP_HOT AP_APART void dot(ap_sum *sums, const ap_sum *bias, const uint32_t *words, const int8_t *weights,
                         int32_t steps) {
  const uint32_t halves = (uint32_t)steps * AP_HALF;
  AP_EACH_LANE(AP_START)
  /* The test between the steps keeps a compiler from loading for both at once, for which it lacks the registers. */
  for (;; words += 4, weights += 4 * AP_BLOCK) {
    AP_STEP(0);
    if ((steps -= 2) < 0) break;
    AP_STEP(1);
    if (!steps) break;
  }
  AP_EACH_LANE(AP_END)
}

/* A pixel that is left over is its own partner. */
AP_HOT static void multiply(const ap_call *call, const int8_t *const *in, int8_t *const *out, int32_t pixels,
                            void *scratch) {
  const ap_conv_params *p = call->params;
  const int32_t steps = (p->window.size_y * p->run_depth + 1) / 2;
  ap_sum sums[2 * AP_HELD_SUMS];
  pack(scratch, in[0], in[pixels - 1], p->window.size_y * p->run_depth);
  for (int32_t channel = 0; channel < p->out_channels; channel += AP_HELD_SUMS) {
    const int32_t count = p->out_channels - channel < AP_HELD_SUMS ? p->out_channels - channel : AP_HELD_SUMS;
    for (int32_t next = channel; next < channel + count; next += AP_AT_ONCE) {
      dot(sums + (next - channel), (const ap_sum *)ap_data(call, p->bias) + next, scratch,
          (const int8_t *)ap_data(call, p->weights) + (next & -AP_BLOCK) * 2 * steps + (next & (AP_BLOCK - 1)), steps);
    }
    ap_conv_finish(call, sums, channel, count, out[0] + channel);
    if (pixels > 1) ap_conv_finish(call, sums + AP_HELD_SUMS, channel, count, out[1] + channel);
  }
}

AP_HOT int ap_conv_packed_pixels(const ap_call *call) { return ap_conv_by_pixels(call, multiply); }

AP_HOT int ap_conv_packed_patches(const ap_call *call) {
  const ap_conv_params *p = call->params;
  return ap_conv_by_patches(call, 3, (p->window.size_y * p->run_depth + 3) & -4, gather, multiply);
}
