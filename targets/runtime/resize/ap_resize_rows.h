/* A resize's table of rows, in which a tall image's middle is stored once. */
#ifndef AP_RESIZE_ROWS_H
#define AP_RESIZE_ROWS_H

#include "ap_runtime.h"

/* From output row `first`, `period` entries serve `laps` more times, and each time read `advance` rows further on. */
typedef struct {
  int32_t first, period, laps, advance;
} ap_resize_repeat;

/* How many times the period has been gone through before output row y. */
static inline int32_t ap_resize_lap(const ap_resize_repeat *repeat, int32_t y) {
  if (!repeat->laps || y < repeat->first) return 0;
  const int32_t lap = (y - repeat->first) / repeat->period;
  return lap < repeat->laps ? lap : repeat->laps;
}

#endif
