/* A block of a general depthwise layer's channels, with the DSP extension. */
#ifndef AP_LAYER_BLOCK_H
#define AP_LAYER_BLOCK_H

#include "ap_dot_pairs.h"

enum { AP_BLOCK_CHANNELS = 4 };

AP_HOT AP_APART void depthwise_block(const ap_value *input, const ap_weight *weights, const ap_layer_tap *tap,
                                     const ap_layer_tap *end, const ap_layer_params *p, int32_t left, ap_sum *sums) {
  (void)left;
  ap_part s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  const uint32_t input_offsets = pair_offsets(AP_INPUT_ZERO(p)), weight_offsets = pair_offsets(AP_WEIGHT_ZERO(p));
  do {
    const ap_pairs x = load_pairs(AP_INPUT_TYPE, shifted(input, tap->input), input_offsets);
    const ap_pairs w = load_pairs(AP_S8, shifted(weights, tap->weights), weight_offsets);
    __asm__("smlabb %0, %2, %3, %0\n smlatt %1, %2, %3, %1" : "+r"(s0), "+r"(s2) : "r"(x.even), "r"(w.even));
    __asm__("smlabb %0, %2, %3, %0\n smlatt %1, %2, %3, %1" : "+r"(s1), "+r"(s3) : "r"(x.odd), "r"(w.odd));
  } while (++tap != end);
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

#endif
