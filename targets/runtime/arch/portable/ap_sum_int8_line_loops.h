/* The sum of a line, in plain C. */
#ifndef AP_SUM_INT8_LINE_LOOPS_H
#define AP_SUM_INT8_LINE_LOOPS_H

static inline uint32_t add_line(uint32_t total, const int8_t *in, int32_t count) {
  const int8_t *end = in + count;
  for (const int8_t *fours = in + (count & ~3); in != fours; in += 4) {
    total += (uint32_t)(in[0] + in[1] + in[2] + in[3]);
  }
  while (in != end) total += (uint32_t)*in++;
  return total;
}

#endif
