/* Steps that some instruction sets take at once, in plain C. */
#ifndef AP_PACKED_H
#define AP_PACKED_H

#include "ap_fixed_point.h"

static inline int8_t ap_saturate_int8(int32_t value) {
  return (int8_t)((uint32_t)value + 128 > 255 ? 127 ^ (value >> 31) : value);
}

static inline int32_t ap_high_word(int32_t a, int32_t b) {
#if AP_MULTIPLIES_HALVES
  return ap_product_by_halves(a, b, 32, 1);
#else
  int64_t product = (int64_t)a * b;
  return (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
}

#endif
