/* A filter's memory of bytes, one at a time. */
#ifndef AP_SVDF_BYTES_H
#define AP_SVDF_BYTES_H

static uint32_t remember_8(int8_t *memory, const int8_t *weights, int32_t count, int8_t newest) {
  uint32_t sum = 0;
  for (const int8_t *last = memory + count - 1; memory != last; memory++) {
    const int8_t value = memory[1];
    sum += (uint32_t)(value * *weights++);
    *memory = value;
  }
  *memory = newest;
  return sum + (uint32_t)(newest * *weights);
}

#endif
