#include "ap_resize_fixed.h"

/* 1024 times the value that lies `weight` of the way from a to b. */
static inline int32_t between(int32_t a, int32_t b, int32_t weight) { return a * 1024 + (b - a) * weight; }

/* Both round halves away from zero. */
static inline int8_t blend_int8(int32_t a, int32_t b, int32_t c, int32_t d, ap_resize_tap y, ap_resize_tap x) {
  int32_t sum = between(between(a, b, y.weight.fixed), between(c, d, y.weight.fixed), x.weight.fixed);
  return (int8_t)((sum + (sum >> 31) + (1 << 19)) >> 20);
}

static inline int16_t blend_int16(int32_t a, int32_t b, int32_t c, int32_t d, ap_resize_tap y, ap_resize_tap x) {
  int64_t sum = (int64_t)between(a, b, y.weight.fixed) * (1024 - x.weight.fixed) +
                (int64_t)between(c, d, y.weight.fixed) * x.weight.fixed;
  return (int16_t)((sum - (sum < 0) + (1 << 19)) >> 20);
}

AP_RESIZE_KERNEL(ap_resize_bilinear_int8, int8_t, blend_int8)
AP_RESIZE_KERNEL(ap_resize_bilinear_int16, int16_t, blend_int16)
