/* Functions of one float that need `ap_math.h`. A linker that drops unused sections keeps only those in use. */
#ifndef AP_UNARY_LIBM_H
#define AP_UNARY_LIBM_H

#include "ap_runtime.h"

typedef struct {
  int32_t count; /* in a row */
} ap_unary_libm_params;

typedef ap_unary_libm_params ap_ceil_float_params;
typedef ap_unary_libm_params ap_cos_float_params;
typedef ap_unary_libm_params ap_elu_float_params;
typedef ap_unary_libm_params ap_exp_float_params;
typedef ap_unary_libm_params ap_floor_float_params;
typedef ap_unary_libm_params ap_gelu_float_params;
typedef ap_unary_libm_params ap_gelu_tanh_float_params;
typedef ap_unary_libm_params ap_log_float_params;
typedef ap_unary_libm_params ap_logistic_float_params;
typedef ap_unary_libm_params ap_round_float_params;
typedef ap_unary_libm_params ap_rsqrt_float_params;
typedef ap_unary_libm_params ap_sin_float_params;
typedef ap_unary_libm_params ap_sqrt_float_params;
typedef ap_unary_libm_params ap_tanh_float_params;

int ap_ceil_float(const ap_call *call);
int ap_cos_float(const ap_call *call);
int ap_elu_float(const ap_call *call);
int ap_exp_float(const ap_call *call);
int ap_floor_float(const ap_call *call);
int ap_gelu_float(const ap_call *call);
int ap_gelu_tanh_float(const ap_call *call);
int ap_log_float(const ap_call *call);
int ap_logistic_float(const ap_call *call);
int ap_round_float(const ap_call *call);
int ap_rsqrt_float(const ap_call *call);
int ap_sin_float(const ap_call *call);
int ap_sqrt_float(const ap_call *call);
int ap_tanh_float(const ap_call *call);

#endif
