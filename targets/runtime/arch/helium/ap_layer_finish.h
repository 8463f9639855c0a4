/* From a general layer's 32-bit sums to its outputs, with Helium. */
#ifndef AP_LAYER_FINISH_H
#define AP_LAYER_FINISH_H

/* `rescale` has the sums in q0, their multipliers in q1 and their shifts in q2. */
#define AP_FINISH_LOOP(rescale)                                                                            \
  __asm__ volatile("ldm %[limits], {r8, r10, r11}\n vdup.32 q3, r10\n vdup.32 q4, r11\n vmov.i32 q5, #0\n" \
                   "dlstp.32 lr, %[count]\n"                                                               \
                   "1: vldrw.32 q0, [%[sums]], #16\n vldrw.32 q1, [%[bias]], #16\n vadd.i32 q0, q0, q1\n"  \
                   "vldrw.32 q1, [%[multiplier]], #16\n vldrw.32 q2, [%[shift]], #16\n" rescale            \
                   "vmax.s32 q0, q0, q3\n vmin.s32 q0, q0, q4\n vadd.i32 q0, q0, r8\n" AP_STORE_FOUR       \
                   "letp lr, 1b"                                                                           \
                   : [sums] "+&r"(sums), [bias] "+&r"(bias), [multiplier] "+&r"(multiplier),               \
                     [shift] "+&r"(shift), [output] "+&l"(output)                                          \
                   : [count] "r"(count), [limits] "r"(&q->output_zero)                                     \
                   : "r8", "r10", "r11", "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "memory")

AP_HOT static void finish(const ap_patch *patch, const ap_sum *sums, int32_t channel, int32_t count, ap_value *output) {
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

#endif
