/* Steps that are one instruction with the DSP extension, and their portable equals. */
#ifndef AP_PACKED_H
#define AP_PACKED_H

#include "ap_config.h"
#include "ap_fixed_point.h"

#if AP_CPU_CORTEX_M4 || AP_CPU_CORTEX_M55

static inline int8_t ap_saturate_int8(int32_t value) {
  __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
  return (int8_t)value;
}

/* a * b / 2^32, with halves rounded up. */
static inline int32_t ap_high_word(int32_t a, int32_t b) {
  __asm__("smmulr %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

/* Four bytes at any address. */
typedef uint32_t ap_quad __attribute__((aligned(1), may_alias));

#else

static inline int8_t ap_saturate_int8(int32_t value) {
  return (int8_t)((uint32_t)value + 128 > 255 ? 127 ^ (value >> 31) : value);
}

static inline int32_t ap_high_word(int32_t a, int32_t b) {
  int64_t product = (int64_t)a * b;
  return (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
}

#endif

#endif
