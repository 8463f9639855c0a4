/* NEG and ABS on plain integers. The lowest value wraps around to itself. */
#ifndef AP_NEGATE_H
#define AP_NEGATE_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  int32_t type, keeps_positive;
} ap_negate_params;

int ap_negate(const ap_call *call);

#endif
