/* The values that a pool or a reduction combines, lane by lane. */
#ifndef AP_LANES_H
#define AP_LANES_H

#include "ap_runtime.h"

/* Between two rows, which may lie in different arenas. */
#if AP_ARENAS
typedef ptrdiff_t ap_distance;
#else
typedef int32_t ap_distance;
#endif

/* `columns` pixels, `stride` bytes apart, from each `corner + row_offsets[i]`. There is at least one. */
typedef struct {
  const uint8_t *corner;
  const ap_distance *row_offsets;
  int32_t rows, columns, stride;
} ap_lanes;

/* Runs the statements with `in` at lane `lane` of each pixel, the last pixel first. */
#define AP_EACH_PIXEL(lanes, lane, ...)                                       \
  do {                                                                        \
    const ap_distance *offset = (lanes).row_offsets + (lanes).rows;           \
    do {                                                                      \
      const int8_t *row = (const int8_t *)(lanes).corner + (lane) + *--offset; \
      const int8_t *in = row + ((lanes).columns - 1) * (lanes).stride;        \
      for (;; in -= (lanes).stride) {                                         \
        __VA_ARGS__;                                                          \
        if (in == row) break;                                                 \
      }                                                                       \
    } while (offset != (lanes).row_offsets);                                  \
  } while (0)

#endif
