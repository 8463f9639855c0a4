/* Arithmetic that the audio kernels share. */
#ifndef AP_SIGNAL_H
#define AP_SIGNAL_H

#include "ap_fixed_point.h"

static inline int16_t ap_saturated_sample(int32_t x) { return (int16_t)ap_clamp(x, INT16_MIN, INT16_MAX); }

/* The number of the highest bit that is set. There must be one. */
static inline int32_t ap_top_bit(uint32_t x) {
  int32_t bit = 0;
  for (int32_t half = 16; half; half >>= 1) {
    if (x >> (bit + half)) bit += half;
  }
  return bit;
}

#endif
