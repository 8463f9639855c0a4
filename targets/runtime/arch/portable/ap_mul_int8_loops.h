/* A span of int8 products, in plain C. */
#ifndef AP_MUL_INT8_LOOPS_H
#define AP_MUL_INT8_LOOPS_H

static void by_vector(const ap_mul_int8_params *p, const int8_t *a, const int8_t *b, int8_t *out) {
  const int32_t zero_a = 2 * p->zero_point[0], zero_b = p->zero_point[1];
  const ap_narrowing narrowing = p->narrowing;
  const int8_t *end = a + p->walk.count;
  do *out++ = ap_narrow(narrowing, (2 * *a++ - zero_a) * (*b++ - zero_b));
  while (a != end);
}

static void by_scalar(const ap_mul_int8_params *p, const int8_t *in, int32_t zero, int32_t factor, int8_t *out) {
  const int32_t slope = 2 * factor, intercept = -zero * slope;
  const ap_narrowing narrowing = p->narrowing;
  const int8_t *end = in + p->walk.count;
  do *out++ = ap_narrow(narrowing, *in++ * slope + intercept);
  while (in != end);
}

#endif
