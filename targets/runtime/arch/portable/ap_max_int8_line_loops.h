/* The maximum of a line, in plain C. */
#ifndef AP_MAX_INT8_LINE_LOOPS_H
#define AP_MAX_INT8_LINE_LOOPS_H

static inline int32_t line_maximum(int32_t best, const int8_t *in, int32_t count) {
  for (const int8_t *const end = in + count; in != end; in++) best = *in > best ? *in : best;
  return best;
}

#endif
