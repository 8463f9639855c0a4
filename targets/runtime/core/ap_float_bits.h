/* A float as its 32 bits, and back. */
#ifndef AP_FLOAT_BITS_H
#define AP_FLOAT_BITS_H

#include <stdint.h>

typedef union {
  float real;
  uint32_t bits;
} ap_float_bits;

static inline uint32_t ap_bits_of(float real) { return (ap_float_bits){.real = real}.bits; }

static inline float ap_float_of(uint32_t bits) { return (ap_float_bits){.bits = bits}.real; }

#endif
