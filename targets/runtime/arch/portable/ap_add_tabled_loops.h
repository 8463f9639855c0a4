/* A span of a tabled sum, in plain C. */
#ifndef AP_ADD_TABLED_LOOPS_H
#define AP_ADD_TABLED_LOOPS_H

static inline void combine(const ap_add_tabled_params *p, operands in, int8_t *out) {
  const ap_narrowing narrowing = p->narrowing;
  const int squares = p->squares;
  const int8_t *end = out + p->walk.count;
  do {
    int32_t sum = *in.linear++ * in.slope + in.offset + in.terms[*in.tabled++ & in.mask];
    *out++ = ap_narrow(narrowing, sum * (squares ? 2 * sum : 2));
  } while (out != end);
}

#endif
