/* A span of int8 sums, in plain C. */
#ifndef AP_ADD_INT8_LOOPS_H
#define AP_ADD_INT8_LOOPS_H

#include "ap_add_int8_plane.h"

static inline void add_span(const int8_t *a, uint32_t slope_a, const int8_t *b, uint32_t slope_b, uint32_t offset,
                            int32_t count, int8_t *out) {
  int8_t *end = out + count;
  for (int8_t *fours = out + (count & ~3); out != fours; a += 4, b += 4, out += 4) {
    out[0] = on_plane(a[0], slope_a, b[0], slope_b, offset);
    out[1] = on_plane(a[1], slope_a, b[1], slope_b, offset);
    out[2] = on_plane(a[2], slope_a, b[2], slope_b, offset);
    out[3] = on_plane(a[3], slope_a, b[3], slope_b, offset);
  }
  while (out != end) *out++ = on_plane(*a++, slope_a, *b++, slope_b, offset);
}

#endif
