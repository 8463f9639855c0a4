/* The sum of a line, with the DSP extension. */
#ifndef AP_SUM_INT8_LINE_LOOPS_H
#define AP_SUM_INT8_LINE_LOOPS_H

static inline uint32_t add_line(uint32_t total, const int8_t *in, int32_t count) {
  const int8_t *end = in + count;
  for (const int8_t *fours = in + (count & ~3); in != fours; in += 4) {
    __asm__("usada8 %0, %1, %2, %0" : "+r"(total) : "r"(*(const ap_quad *)in ^ 0x80808080u), "r"(0));
  }
  total -= 128 * (uint32_t)(count & ~3);
  while (in != end) total += (uint32_t)*in++;
  return total;
}

#endif
