#include "ap_conv_dsp.h"

AP_HOT void ap_dsp_settle(const ap_conv_params *p, const int8_t *from, int8_t *to, int32_t count) {
  const uint32_t lows = (uint8_t)p->low * 0x01010101u, highs = (uint8_t)p->high * 0x01010101u;
  for (; count >= 4; count -= 4, from += 4, to += 4) {
    uint32_t four, spare;
    __builtin_memcpy(&four, from, 4);
    __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2\n ssub8 %1, %0, %3\n sel %0, %3, %0"
            : "+&r"(four), "=&r"(spare)
            : "r"(lows), "r"(highs)
            : "cc");
    __builtin_memcpy(to, &four, 4);
  }
  for (; count > 0; count--) *to++ = (int8_t)ap_clamp(*from++, p->low, p->high);
}
