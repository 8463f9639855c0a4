/* A block of a general depthwise layer's channels, of any type. */
#ifndef AP_LAYER_BLOCK_SCALAR_H
#define AP_LAYER_BLOCK_SCALAR_H

enum { AP_BLOCK_CHANNELS = 4 };

AP_HOT AP_APART void depthwise_block(const ap_value *input, const ap_weight *weights, const ap_layer_tap *tap,
                                     const ap_layer_tap *end, const ap_layer_params *p, int32_t left, ap_sum *sums) {
  (void)left;
  ap_part s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  const ap_part input_zero = AP_INPUT_ZERO(p), weight_zero = AP_WEIGHT_ZERO(p);
  for (; tap != end; tap++) {
    const ap_value *x = shifted(input, tap->input);
    const ap_weight *w = shifted(weights, tap->weights);
    s0 += (x[0] - input_zero) * (w[0] - weight_zero);
    s1 += (x[1] - input_zero) * (w[1] - weight_zero);
    s2 += (x[2] - input_zero) * (w[2] - weight_zero);
    s3 += (x[3] - input_zero) * (w[3] - weight_zero);
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

#endif
