/* <math.h> for the kernels. Most ports link only MicroPython's own library, whose double build has no floats. */
#ifndef AP_MATH_H
#define AP_MATH_H

#include <math.h>

#include "py/mpconfig.h"

#if MICROPY_FLOAT_IMPL == MICROPY_FLOAT_IMPL_DOUBLE

/* Without this, the compiler turns some of these back into calls of the float functions. */
static inline double ap_widened(float x) {
  volatile double wide = (double)x;
  return wide;
}

#define AP_UNARY(name) \
  static inline float ap_##name##f(float x) { return (float)name(ap_widened(x)); }
#define AP_BINARY(name) \
  static inline float ap_##name##f(float x, float y) { return (float)name(ap_widened(x), (double)y); }

AP_UNARY(ceil)
AP_UNARY(cos)
AP_UNARY(erfc)
AP_UNARY(exp)
AP_UNARY(expm1)
AP_UNARY(floor)
AP_UNARY(log)
AP_UNARY(nearbyint)
AP_UNARY(sin)
AP_UNARY(sqrt)
AP_UNARY(tanh)
AP_BINARY(fmod)
AP_BINARY(pow)

#define ceilf ap_ceilf
#define cosf ap_cosf
#define erfcf ap_erfcf
#define expf ap_expf
#define expm1f ap_expm1f
#define floorf ap_floorf
#define logf ap_logf
#define nearbyintf ap_nearbyintf
#define sinf ap_sinf
#define sqrtf ap_sqrtf
#define tanhf ap_tanhf
#define fmodf ap_fmodf
#define powf ap_powf

#endif

#endif
