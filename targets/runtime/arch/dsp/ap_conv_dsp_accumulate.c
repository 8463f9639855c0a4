#include "ap_conv_dsp_accumulate.h"

/* Adds the products of four weights with inputs 0 and 2 in `even`, and 1 and 3 in `odd`. */
static inline ap_sum add_four(ap_sum sum, uint32_t even, uint32_t odd, const int8_t *weights) {
  uint32_t four, two;
  __builtin_memcpy(&four, weights, 4);
  __asm__("sxtb16 %2, %1\n smlad %0, %2, %3, %0\n sxtb16 %1, %1, ror #8\n smlad %0, %1, %4, %0"
          : "+&r"(sum), "+&r"(four), "=&r"(two)
          : "r"(even), "r"(odd));
  return sum;
}

AP_HOT AP_APART void dot(ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count) {
  ap_sum s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  for (const int8_t *end = in + (count & ~3); in != end; in += 4, weights += 16) {
    uint32_t even, odd;
    __builtin_memcpy(&even, in, 4);
    __asm__("sxtb16 %1, %0, ror #8\n sxtb16 %0, %0" : "+r"(even), "=r"(odd));
    s0 = add_four(s0, even, odd, weights);
    s1 = add_four(s1, even, odd, weights + 4);
    s2 = add_four(s2, even, odd, weights + 8);
    s3 = add_four(s3, even, odd, weights + 12);
  }
  for (const int8_t *end = in + (count & 3); in != end; in++, weights++) {
    s0 += (ap_sum)(*in * weights[0]), s1 += (ap_sum)(*in * weights[4]);
    s2 += (ap_sum)(*in * weights[8]), s3 += (ap_sum)(*in * weights[12]);
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

AP_HOT int ap_conv_dsp_accumulate(const ap_call *call) { return ap_conv_by_blocks(call, 1, 4, dot, ap_conv_finish); }
