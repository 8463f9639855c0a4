/* L2_POOL_2D and L2_NORMALIZATION on floats. */
#ifndef AP_L2_FLOAT_H
#define AP_L2_FLOAT_H

#include "ap_lines.h"
#include "ap_pool_float.h"

typedef ap_pool_float_params ap_l2_pool_float_params;

typedef struct {
  ap_lines lines;
} ap_l2_normalize_float_params;

int ap_l2_pool_float(const ap_call *call);
int ap_l2_normalize_float(const ap_call *call);

#endif
