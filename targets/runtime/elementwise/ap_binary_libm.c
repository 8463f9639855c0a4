#include "ap_binary_libm.h"

#include "ap_math.h"

#define KERNEL(name, function)                                                                     \
  static int name##_span(const void *params, const void *a, const void *b, const void *c, void *out) { \
    (void)c;                                                                                       \
    return apply(params, a, b, out, function);                                                     \
  }                                                                                                \
  int name(const ap_call *call) { return ap_broadcast_spans(call, name##_span); }

static int apply(const ap_broadcast *walk, const float *a, const float *b, float *out,
                 float (*function)(float, float)) {
  for (int32_t i = 0; i < walk->count; i++) out[i] = function(a[i * walk->input[0].step], b[i * walk->input[1].step]);
  return 0;
}

/* A float quotient can round up to a whole number. */
static float floor_divide(float a, float b) {
  const float quotient = a / b, whole = ap_floorf(quotient);
  return whole == quotient && (double)whole > (double)a / (double)b ? whole - 1 : whole;
}

static float floor_modulo(float a, float b) {
  float rest = ap_fmodf(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

KERNEL(ap_floor_div_float, floor_divide)
KERNEL(ap_floor_mod_float, floor_modulo)
KERNEL(ap_pow_float, ap_powf)
