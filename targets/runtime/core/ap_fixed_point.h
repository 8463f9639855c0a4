/* TensorFlow Lite's fixed-point arithmetic, to the bit. Right shifts of negative values are taken to be arithmetic. */
#ifndef AP_FIXED_POINT_H
#define AP_FIXED_POINT_H

#include <stdint.h>

static inline int32_t ap_clamp(int32_t value, int32_t low, int32_t high) {
  return value < low ? low : value > high ? high : value;
}

/* Thumb-1 has no long multiplication, and its library's multiplies all 64 bits. */
#if defined(__thumb__) && !defined(__thumb2__)
#define AP_MULTIPLIES_HALVES 1

/* a * b / 2^bits, for 18 to 32 bits, from four short products. It is rounded down, or with halves up if `rounds`. */
static inline int32_t ap_product_by_halves(int32_t a, int32_t b, int32_t bits, int32_t rounds) {
  const int32_t middle = (a >> 16) * (b & 0xFFFF) + (int32_t)((uint32_t)(a & 0xFFFF) * (uint32_t)(b & 0xFFFF) >> 16);
  const int32_t rest = ((((a & 0xFFFF) * (b >> 16) + (middle & 0xFFFF)) >> (bits - 17)) + rounds) >> 1;
  return (int32_t)(((uint32_t)((a >> 16) * (b >> 16) + (middle >> 16)) << (32 - bits)) + (uint32_t)rest);
}
#else
#define AP_MULTIPLIES_HALVES 0
#endif

/* a * b / 2^31, with halves rounded up. The two are not both INT32_MIN. */
static inline int32_t ap_doubling_high_mul(int32_t a, int32_t b) {
#if AP_MULTIPLIES_HALVES
  return ap_product_by_halves(a, b, 31, 1);
#else
  return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
#endif
}

/* value / 2^bits, with halves rounded away from zero; bits is 0 to 31. */
static inline int32_t ap_rounding_shift(int32_t value, int32_t bits) {
  register int32_t mask = (int32_t)((1u << bits) - 1); /* unoptimised, it ends the deepest chain of frames */
  return (value >> bits) + ((value & mask) > (mask >> 1) + (value < 0));
}

/* value * multiplier * 2^(shift - 31), rounded twice. */
static inline int32_t ap_rescale(int32_t value, int32_t multiplier, int32_t shift) {
  if (shift > 0) return ap_doubling_high_mul((int32_t)((uint32_t)value << shift), multiplier);
  return ap_rounding_shift(ap_doubling_high_mul(value, multiplier), -shift);
}

#endif
