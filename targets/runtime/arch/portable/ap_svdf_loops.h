/* A filter's memory, in plain C. */
#ifndef AP_SVDF_LOOPS_H
#define AP_SVDF_LOOPS_H

#define AP_REMEMBER(name, type)                                                         \
  static uint32_t name(type *memory, const type *weights, int32_t count, type newest) { \
    uint32_t sum = 0;                                                                   \
    for (const type *last = memory + count - 1; memory != last; memory++) {             \
      const type value = memory[1];                                                     \
      sum += (uint32_t)(value * *weights++);                                            \
      *memory = value;                                                                  \
    }                                                                                   \
    *memory = newest;                                                                   \
    return sum + (uint32_t)(newest * *weights);                                         \
  }

AP_REMEMBER(remember_8, int8_t)
AP_REMEMBER(remember_16, int16_t)

#endif
