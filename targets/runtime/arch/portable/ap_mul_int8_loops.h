/* A span of int8 products, in plain C. */
#ifndef AP_MUL_INT8_LOOPS_H
#define AP_MUL_INT8_LOOPS_H

static void by_vector(const ap_mul_int8_params *p, const int8_t *a, const int8_t *b, int8_t *out) {
  const int32_t zero_a = 2 * p->zero_point[0], zero_b = p->zero_point[1];
  const ap_narrowing narrowing = p->narrowing;
  const int8_t *end = a + p->walk.count;
  if (p->walk.count & 1) *out++ = ap_narrow(narrowing, (2 * *a++ - zero_a) * (*b++ - zero_b));
  for (; a != end; a += 2, b += 2, out += 2) {
    const int32_t first = (2 * a[0] - zero_a) * (b[0] - zero_b), second = (2 * a[1] - zero_a) * (b[1] - zero_b);
    out[0] = ap_narrow(narrowing, first), out[1] = ap_narrow(narrowing, second);
  }
}

static void by_scalar(const ap_mul_int8_params *p, const int8_t *in, int32_t zero, int32_t factor, int8_t *out) {
  const int32_t slope = 2 * factor, intercept = -zero * slope;
  const ap_narrowing narrowing = p->narrowing;
  const int8_t *end = in + p->walk.count;
  if (p->walk.count & 1) *out++ = ap_narrow(narrowing, *in++ * slope + intercept);
  for (; in != end; in += 2, out += 2) {
    const int32_t first = in[0] * slope + intercept, second = in[1] * slope + intercept;
    out[0] = ap_narrow(narrowing, first), out[1] = ap_narrow(narrowing, second);
  }
}

#endif
