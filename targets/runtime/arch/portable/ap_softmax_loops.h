/* A line's shares as bytes, in plain C. */
#ifndef AP_SOFTMAX_LOOPS_H
#define AP_SOFTMAX_LOOPS_H

static inline void store_bytes(shares s, const uint8_t *in, int32_t depth, uint8_t *out) {
  const uint8_t *end = in + depth;
  do *out++ = (uint8_t)share_of(s, *in++, UINT8_MAX);
  while (in != end);
}

#endif
