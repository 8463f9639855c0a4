/* A block of a general depthwise layer's channels, with Helium. */
#ifndef AP_LAYER_BLOCK_H
#define AP_LAYER_BLOCK_H

enum { AP_BLOCK_CHANNELS = 8 };

#define AP_BLOCK_LOOP(start, centre)                                                                              \
  __asm__ volatile(start "vctp.16 %[left]\n vmov.i32 q0, #0\n vmov.i32 q1, #0\n dls lr, %[taps]\n"                \
                   "1: ldrd r0, r1, [%[tap]], #8\n add r0, %[input]\n add r1, %[weights]\n"                       \
                   "vpstt\n" AP_LOAD_EIGHT " q2, [r0]\n vldrbt.s16 q3, [r1]\n" centre                             \
                   "vmullb.s16 q4, q2, q3\n vadd.i32 q0, q0, q4\n vmullt.s16 q4, q2, q3\n vadd.i32 q1, q1, q4\n"  \
                   "le lr, 1b\n vst20.32 {q0, q1}, [%[sums]]\n vst21.32 {q0, q1}, [%[sums]]"                      \
                   : [tap] "+&r"(tap)                                                                             \
                   : [left] "r"(left), [taps] "r"(end - tap), [input] "r"(input), [weights] "r"(weights),         \
                     [sums] "r"(sums), [zeros] "r"(&p->quantization.input_zero)                                   \
                   : "r0", "r1", "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "memory")

AP_HOT AP_APART void depthwise_block(const ap_value *input, const ap_weight *weights, const ap_layer_tap *tap,
                                     const ap_layer_tap *end, const ap_layer_params *p, int32_t left, ap_sum *sums) {
  if (AP_INPUT_TYPE == AP_S16) {
    AP_BLOCK_LOOP("", "");
  } else {
    AP_BLOCK_LOOP("ldrd r0, r1, [%[zeros]]\n vdup.16 q5, r0\n vdup.16 q6, r1\n",
                  "vsub.i16 q2, q2, q5\n vsub.i16 q3, q3, q6\n");
  }
}

#endif
