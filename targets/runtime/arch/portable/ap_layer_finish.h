/* From a general layer's 32-bit sums to its outputs, in plain C. */
#ifndef AP_LAYER_FINISH_H
#define AP_LAYER_FINISH_H

/* The rescaled sum, clamped, as a distance above the output's lowest value. */
AP_SPECIALISED int32_t shrunk(int rounding, int32_t sum, int32_t multiplier, int32_t shift, int32_t low,
                              int32_t range) {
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
    if (rounding == AP_ROUND_TWICE) {
      *output++ = (ap_value)(lowest - low + ap_clamp(ap_rescale_sum(sum, *multiplier++, *shift++), low, low + range));
    } else {
      *output++ = (ap_value)(lowest + shrunk(rounding, sum, *multiplier++, *shift++, low, range));
    }
  }
}

/* As AP_SHRINK_TWICE, for bytes that may take any value. `offset` rounds, and brings the lowest of them to -128. */
static inline ap_value any_byte(uint32_t total, int32_t multiplier, int32_t shift, int32_t offset) {
  const int32_t sum = (int32_t)total + ap_high_word((int32_t)total, multiplier);
  const int32_t value = ap_saturate_int8((((sum + (sum >> 31)) >> shift) + offset) >> 1);
  return (ap_value)(AP_INPUT_TYPE == AP_U8 ? value + 128 : value);
}

AP_SPECIALISED void finish_bytes(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count,
                                 ap_value *output) {
  const int32_t offset = 1 - 2 * (patch->layer->quantization.low + 128);
  const uint32_t *bias = (const uint32_t *)patch->bias + channel;
  const int32_t *multiplier = patch->scales + channel, *shift = multiplier + patch->layer->out_channels;
  const ap_sum *end = sums + count;
  if (count & 1) *output++ = any_byte(*sums++ + *bias++, *multiplier++, *shift++, offset);
  for (; sums != end; sums += 2, bias += 2, multiplier += 2, shift += 2, output += 2) {
    const ap_value first = any_byte(sums[0] + bias[0], multiplier[0], shift[0], offset);
    output[1] = any_byte(sums[1] + bias[1], multiplier[1], shift[1], offset), output[0] = first;
  }
}

AP_HOT static void finish(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count, ap_value *output) {
  const int quick = AP_INPUT_TYPE == AP_S16 ? AP_SHRINK_ONCE : AP_SHRINK_TWICE;
  const ap_layer_quantization *q = &patch->layer->quantization;
  if (AP_INPUT_TYPE != AP_S16 && q->rounding == quick && q->high - q->low == UINT8_MAX) {
    finish_bytes(patch, sums, channel, count, output);
  } else if (q->rounding == quick) {
    finish_by(quick, patch, sums, channel, count, output);
  } else {
    finish_by(AP_ROUND_TWICE, patch, sums, channel, count, output);
  }
}

#endif
