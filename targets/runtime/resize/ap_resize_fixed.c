#include "ap_resize_fixed.h"

#include "ap_resize_fixed_loops.h"

/* The four weights add up to 2^20. Both blends round halves away from zero. */
static inline void blend_int8(int8_t *out, const int8_t *a, const int8_t *b, const int8_t *c, const int8_t *d,
                              int32_t channels, ap_resize_tap y, ap_resize_tap x) {
  const int32_t up = 1024 - y.weight.fixed, back = 1024 - x.weight.fixed;
  const int32_t of_a = up * back, of_b = y.weight.fixed * back;
  const int32_t of_c = up * x.weight.fixed, of_d = y.weight.fixed * x.weight.fixed;
  AP_BLEND_FOURS();
  for (const int8_t *end = out + channels; out != end;) {
    const int32_t sum = *a++ * of_a + *b++ * of_b + *c++ * of_c + *d++ * of_d;
    *out++ = (int8_t)((sum + (sum >> 31) + (1 << 19)) >> 20);
  }
}

static inline void blend_int16(int16_t *out, const int16_t *a, const int16_t *b, const int16_t *c, const int16_t *d,
                               int32_t channels, ap_resize_tap y, ap_resize_tap x) {
  const int32_t down = y.weight.fixed, up = 1024 - down, across = x.weight.fixed, back = 1024 - across;
  for (const int16_t *end = out + channels; out != end;) {
    const int64_t sum = (int64_t)(*a++ * up + *b++ * down) * back + (int64_t)(*c++ * up + *d++ * down) * across;
    *out++ = (int16_t)((sum - (sum < 0) + (1 << 19)) >> 20);
  }
}

AP_RESIZE_KERNEL(ap_resize_bilinear_int8, int8_t, blend_int8)
AP_RESIZE_KERNEL(ap_resize_bilinear_int16, int16_t, blend_int16)
