/* From a general layer's 32-bit sums to its outputs, in plain C. */
#ifndef AP_LAYER_FINISH_H
#define AP_LAYER_FINISH_H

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
