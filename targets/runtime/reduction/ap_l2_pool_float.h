/* L2_POOL_2D on floats. */
#ifndef AP_L2_POOL_FLOAT_H
#define AP_L2_POOL_FLOAT_H

#include "ap_pool_float.h"

typedef ap_pool_float_params ap_l2_pool_float_params;

int ap_l2_pool_float(const ap_call *call);

#endif
