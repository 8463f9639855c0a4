/* A filter's memory, in plain C. */
#ifndef AP_SVDF_LOOPS_H
#define AP_SVDF_LOOPS_H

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
