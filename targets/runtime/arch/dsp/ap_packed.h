/* Steps that are one instruction with the DSP extension. */
#ifndef AP_PACKED_H
#define AP_PACKED_H

#include "ap_fixed_point.h"

static inline int8_t ap_saturate_int8(int32_t value) {
  __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
  return (int8_t)value;
}

/* a * b / 2^32, with halves rounded up. */
static inline int32_t ap_high_word(int32_t a, int32_t b) {
  __asm__("smmulr %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

/* The larger int8 in each of four lanes. */
static inline uint32_t ap_larger_bytes(uint32_t a, uint32_t b) {
  uint32_t difference;
  __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(a), "=&r"(difference) : "r"(b) : "cc");
  return a;
}

/* Four bytes at any address. */
typedef uint32_t ap_quad __attribute__((aligned(1), may_alias));

#endif
