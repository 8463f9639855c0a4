/* A filter's memory, with the DSP extension. */
#ifndef AP_SVDF_LOOPS_H
#define AP_SVDF_LOOPS_H

#include "ap_dot_pairs.h"
#include "ap_svdf_bytes.h"

static uint32_t remember_16(int16_t *memory, const int16_t *weights, int32_t count, int16_t newest) {
  const int16_t *last = memory + count - 1;
  uint32_t sum = 0;
  for (int32_t left = (count - 1) >> 1; left > 0; left--, memory += 2, weights += 2) {
    const uint32_t values = load_four(memory + 1), factors = load_four(weights);
    __builtin_memcpy(memory, &values, sizeof values);
    __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(values), "r"(factors));
  }
  for (; memory != last; memory++) {
    const int16_t value = memory[1];
    sum += (uint32_t)(value * *weights++);
    *memory = value;
  }
  *memory = newest;
  return sum + (uint32_t)(newest * *weights);
}

#endif
