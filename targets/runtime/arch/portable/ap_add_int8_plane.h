/* One int8 sum, in plain C. */
#ifndef AP_ADD_INT8_PLANE_H
#define AP_ADD_INT8_PLANE_H

#include "ap_packed.h"

/* The terms may wrap; their sum does not. */
static inline int8_t on_plane(int32_t a, uint32_t slope_a, int32_t b, uint32_t slope_b, uint32_t offset) {
  return ap_saturate_int8((int32_t)((uint32_t)a * slope_a + offset + (uint32_t)b * slope_b) >> 22);
}

#endif
