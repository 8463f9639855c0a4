/* A smooth function on int16, such as GELU, EXP or LOG, from a table of 513 samples. */
#ifndef AP_CURVE16_H
#define AP_CURVE16_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  ap_constant table;
} ap_curve16_params;

int ap_curve16(const ap_call *call);

#endif
