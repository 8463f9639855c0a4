/* Arithmetic on floats that needs `ap_math.h`. */
#ifndef AP_BINARY_LIBM_H
#define AP_BINARY_LIBM_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
} ap_binary_libm_params;

typedef ap_binary_libm_params ap_floor_div_float_params;
typedef ap_binary_libm_params ap_floor_mod_float_params;
typedef ap_binary_libm_params ap_pow_float_params;

int ap_floor_div_float(const ap_call *call);
int ap_floor_mod_float(const ap_call *call);
int ap_pow_float(const ap_call *call);

#endif
