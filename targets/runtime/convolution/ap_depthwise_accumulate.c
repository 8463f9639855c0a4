#include "ap_depthwise_accumulate.h"

AP_HOT static void products(ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count) {
  const int8_t *const end = in + count;
  for (const int8_t *fours = in + (count & ~3); in != fours; in += 4, weights += 4, sums += 4) {
    const int32_t a = in[0] * weights[0], b = in[1] * weights[1], c = in[2] * weights[2], d = in[3] * weights[3];
    sums[0] += (ap_sum)a, sums[1] += (ap_sum)b, sums[2] += (ap_sum)c, sums[3] += (ap_sum)d;
  }
  while (in != end) *sums++ += (ap_sum)(*in++ * *weights++);
}

AP_HOT int ap_depthwise_accumulate(const ap_call *call) {
  return ap_depthwise_by_input_rows(call, products, ap_conv_finish);
}
