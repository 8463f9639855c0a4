#include "ap_unary_libm.h"

#include "ap_math.h"

static int apply(const ap_call *call, float (*function)(float)) {
  const ap_unary_libm_params *p = call->params;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const float *in = ap_row(call, 0, unit), *end = in + p->count;
    for (float *out = ap_row(call, 1, unit); in != end;) *out++ = function(*in++);
  }
  return 0;
}

static float elu(float x) { return x < 0 ? ap_expm1f(x) : x; }

static float gelu(float x) { return 0.5f * x * ap_erfcf(x * -0.70710678f); }

static float gelu_tanh(float x) { return 0.5f * x * (1 + ap_tanhf(0.79788456f * (x + 0.044715f * x * x * x))); }

/* Beyond these two bounds, TensorFlow Lite takes the limits. */
static float logistic(float x) { return x > 16.619047f ? 1 : x < -9 ? ap_expf(x) : 1 / (1 + ap_expf(-x)); }

static float inverse_root(float x) { return 1 / ap_sqrtf(x); }

int ap_ceil_float(const ap_call *call) { return apply(call, ap_ceilf); }
int ap_cos_float(const ap_call *call) { return apply(call, ap_cosf); }
int ap_elu_float(const ap_call *call) { return apply(call, elu); }
int ap_exp_float(const ap_call *call) { return apply(call, ap_expf); }
int ap_floor_float(const ap_call *call) { return apply(call, ap_floorf); }
int ap_gelu_float(const ap_call *call) { return apply(call, gelu); }
int ap_gelu_tanh_float(const ap_call *call) { return apply(call, gelu_tanh); }
int ap_log_float(const ap_call *call) { return apply(call, ap_logf); }
int ap_logistic_float(const ap_call *call) { return apply(call, logistic); }
int ap_round_float(const ap_call *call) { return apply(call, ap_nearbyintf); }
int ap_rsqrt_float(const ap_call *call) { return apply(call, inverse_root); }
int ap_sin_float(const ap_call *call) { return apply(call, ap_sinf); }
int ap_sqrt_float(const ap_call *call) { return apply(call, ap_sqrtf); }
int ap_tanh_float(const ap_call *call) { return apply(call, ap_tanhf); }
