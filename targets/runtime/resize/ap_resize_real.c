#include "ap_resize_real.h"

/* The order of the operations decides the last bit. */
static inline float weigh(float a, float b, float c, float d, float down, float across) {
  const float up = 1 - down, back = 1 - across;
  return a * up * back + b * down * back + c * up * across + d * down * across;
}

static inline void blend_float32(float *out, const float *a, const float *b, const float *c, const float *d,
                                 int32_t channels, ap_resize_tap y, ap_resize_tap x) {
  for (const float *end = out + channels; out != end;) {
    *out++ = weigh(*a++, *b++, *c++, *d++, y.weight.real, x.weight.real) + 0.0f; /* so never -0 */
  }
}

static inline void blend_uint8(uint8_t *out, const uint8_t *a, const uint8_t *b, const uint8_t *c, const uint8_t *d,
                               int32_t channels, ap_resize_tap y, ap_resize_tap x) {
  for (const uint8_t *end = out + channels; out != end;) {
    *out++ = (uint8_t)(weigh(*a++, *b++, *c++, *d++, y.weight.real, x.weight.real) + 0.5f);
  }
}

AP_RESIZE_KERNEL(ap_resize_bilinear_float32, float, blend_float32)
AP_RESIZE_KERNEL(ap_resize_bilinear_uint8, uint8_t, blend_uint8)
