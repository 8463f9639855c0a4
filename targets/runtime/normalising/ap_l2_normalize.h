/* L2_NORMALIZATION on 8-bit values. The output is in steps of 1/128 about the middle of its range. */
#ifndef AP_L2_NORMALIZE_H
#define AP_L2_NORMALIZE_H

#include "ap_element.h"
#include "ap_lines.h"

typedef struct {
  ap_lines lines;
  ap_stored input;
} ap_l2_normalize_params;

int ap_l2_normalize(const ap_call *call);

#endif
