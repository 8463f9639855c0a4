/* A function on 16 bits, as 513 samples with straight lines between them. */
#ifndef AP_INTERPOLATE_H
#define AP_INTERPOLATE_H

#include "ap_fixed_point.h"

/* `at` counts from the table's start, in 128ths of an entry. */
static inline int32_t ap_interpolate16(const int16_t *table, int32_t at) {
  at = ap_clamp(at, 0, 65535);
  table += at >> 7;
  return table[0] + (((table[1] - table[0]) * (at & 127) + 64) >> 7);
}

#endif
