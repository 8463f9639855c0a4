/* L2_NORMALIZATION on floats. */
#ifndef AP_L2_NORMALIZE_FLOAT_H
#define AP_L2_NORMALIZE_FLOAT_H

#include "ap_lines.h"

typedef struct {
  ap_lines lines;
} ap_l2_normalize_float_params;

int ap_l2_normalize_float(const ap_call *call);

#endif
