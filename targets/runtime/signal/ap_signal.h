/* Arithmetic that the audio kernels share. */
#ifndef AP_SIGNAL_H
#define AP_SIGNAL_H

#include <stdint.h>

static inline int16_t ap_saturated_sample(int32_t x) {
  return (int16_t)(x < INT16_MIN ? INT16_MIN : x > INT16_MAX ? INT16_MAX : x);
}

/* The number of the highest bit that is set. There must be one. */
static inline int32_t ap_top_bit(uint32_t x) {
  int32_t bit = 0;
  for (int32_t half = 16; half; half >>= 1) {
    if (x >> (bit + half)) bit += half;
  }
  return bit;
}

#endif
