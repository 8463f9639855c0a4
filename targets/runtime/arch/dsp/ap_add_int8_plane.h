/* One int8 sum, with the DSP extension. */
#ifndef AP_ADD_INT8_PLANE_H
#define AP_ADD_INT8_PLANE_H

#include "ap_packed.h"

/* The terms may wrap; their sum does not. */
static inline int8_t on_plane(int32_t a, uint32_t slope_a, int32_t b, uint32_t slope_b, uint32_t offset) {
  __asm__("mla %0, %0, %1, %4\n mla %0, %2, %3, %0\n ssat %0, #8, %0, asr #22"
          : "+&r"(a)
          : "r"(slope_a), "r"(b), "r"(slope_b), "r"(offset));
  return (int8_t)a;
}

#endif
