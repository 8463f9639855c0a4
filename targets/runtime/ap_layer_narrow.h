/* The general layer's arithmetic with int8 weights and 32-bit sums. The including file defines ap_value, AP_INPUT_TYPE
 * and AP_DOT, and for Helium the instructions AP_LOAD_EIGHT and AP_STORE_FOUR. */
#ifndef AP_LAYER_NARROW_H
#define AP_LAYER_NARROW_H

#include "ap_dot.h"
#include "ap_dot_loads.h"
#include "ap_layer.h"
#include "ap_packed.h"

typedef int8_t ap_weight;
typedef uint32_t ap_sum;
typedef uint32_t ap_part;

#define AP_INPUT_ZERO(layer) (AP_INPUT_TYPE == AP_S16 ? 0 : (layer)->quantization.input_zero)
#define AP_WEIGHT_ZERO(layer) (AP_INPUT_TYPE == AP_S16 ? 0 : (layer)->quantization.weight_zero)

#if AP_CPU_CORTEX_M55

/* `rescale` has the sums in q0, their multipliers in q1 and their shifts in q2. */
#define AP_FINISH_LOOP(rescale)                                                                             \
  __asm__ volatile("ldm %[limits], {r8-r10}\n vdup.32 q3, r9\n vdup.32 q4, r10\n vmov.i32 q5, #0\n"         \
                   "dlstp.32 lr, %[count]\n"                                                                \
                   "1: vldrw.32 q0, [%[sums]], #16\n vldrw.32 q1, [%[bias]], #16\n vadd.i32 q0, q0, q1\n"   \
                   "vldrw.32 q1, [%[multiplier]], #16\n vldrw.32 q2, [%[shift]], #16\n" rescale             \
                   "vmax.s32 q0, q0, q3\n vmin.s32 q0, q0, q4\n vadd.i32 q0, q0, r8\n" AP_STORE_FOUR        \
                   "letp lr, 1b"                                                                            \
                   : [sums] "+&r"(sums), [bias] "+&r"(bias), [multiplier] "+&r"(multiplier),                \
                     [shift] "+&r"(shift), [output] "+&l"(output)                                           \
                   : [count] "r"(count), [limits] "r"(&q->output_zero)                                      \
                   : "r8", "r9", "r10", "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "memory")

static void finish(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count, ap_value *output) {
  const ap_layer_quantization *q = &patch->layer->quantization;
  const int32_t *bias = (const int32_t *)patch->bias + channel;
  const int32_t *multiplier = patch->scales + channel, *shift = multiplier + patch->layer->out_channels;
  if (AP_INPUT_TYPE == AP_S16 && q->rounding == AP_SHRINK_ONCE) {
    AP_FINISH_LOOP("vmulh.s32 q0, q0, q1\n vmvn q2, q2\n vrshl.s32 q0, q0, q2\n");
  } else {
    AP_FINISH_LOOP("vmax.s32 q6, q2, q5\n vshl.s32 q0, q0, q6\n vsub.i32 q2, q2, q6\n vqrdmulh.s32 q0, q0, q1\n"
                   "vand q1, q0, q2\n vshr.s32 q1, q1, #31\n vqadd.s32 q0, q0, q1\n vrshl.s32 q0, q0, q2\n");
  }
}

#else

/* The rescaled sum, clamped, as a distance above the output's lowest value. */
AP_SPECIALISED int32_t rescaled(int rounding, int32_t sum, int32_t multiplier, int32_t shift, int32_t low,
                                int32_t range) {
  if (rounding == AP_ROUND_TWICE) return ap_clamp(ap_rescale_sum(sum, multiplier, shift), low, low + range) - low;
  if (rounding == AP_SHRINK_ONCE) {
    sum = (int32_t)((int64_t)sum * multiplier >> 32);
  } else {
    sum += ap_high_word(sum, multiplier);
    sum += sum >> 31;
  }
  sum = ((sum >> shift) + (1 - 2 * low)) >> 1;
  return (uint32_t)sum > (uint32_t)range ? range & ~(sum >> 31) : sum;
}

AP_SPECIALISED void finish_by(int rounding, const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count,
                              ap_value *output) {
  const ap_layer_quantization *q = &patch->layer->quantization;
  const int32_t low = q->low, range = q->high - low, lowest = low + q->output_zero;
  const uint32_t *bias = (const uint32_t *)patch->bias + channel;
  const int32_t *multiplier = patch->scales + channel, *shift = multiplier + patch->layer->out_channels;
  for (const ap_sum *end = sums + count; sums != end;) {
    const int32_t sum = (int32_t)(*sums++ + *bias++);
    *output++ = (ap_value)(lowest + rescaled(rounding, sum, *multiplier++, *shift++, low, range));
  }
}

static void finish(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count, ap_value *output) {
  const int quick = AP_INPUT_TYPE == AP_S16 ? AP_SHRINK_ONCE : AP_SHRINK_TWICE;
  if (patch->layer->quantization.rounding == quick) {
    finish_by(quick, patch, sums, channel, count, output);
  } else {
    finish_by(AP_ROUND_TWICE, patch, sums, channel, count, output);
  }
}

#endif

#include "ap_layer_pixel.h"

#endif
