/* A filter's memory, in plain C. */
#ifndef AP_SVDF_LOOPS_H
#define AP_SVDF_LOOPS_H

#include "ap_svdf_bytes.h"

static uint32_t remember_16(int16_t *memory, const int16_t *weights, int32_t count, int16_t newest) {
  const int16_t *last = memory + count - 1;
  uint32_t sum = 0;
  for (; memory != last; memory++) {
    const int16_t value = memory[1];
    sum += (uint32_t)(value * *weights++);
    *memory = value;
  }
  *memory = newest;
  return sum + (uint32_t)(newest * *weights);
}

#endif
