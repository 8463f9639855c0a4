/* The loops over a line of bytes, in plain C. */
#ifndef AP_EXPONENTIALS_LOOPS_H
#define AP_EXPONENTIALS_LOOPS_H

static inline uint32_t largest_byte(const uint8_t *in, int32_t depth, uint32_t flip) {
  uint32_t largest = 0;
  const uint8_t *end = in + depth;
  do {
    uint32_t value = *in++ ^ flip;
    if (value > largest) largest = value;
  } while (in != end);
  return largest ^ flip;
}

static inline uint32_t add_terms(uint32_t sum, const uint32_t *table, const uint8_t *in, int32_t count,
                                 uint32_t largest) {
  const uint8_t *end = in + count;
  do sum += (table[(uint8_t)(largest - *in++)] + (1 << 11)) >> 12;
  while (in != end);
  return sum;
}

#endif
