/* Int8 PRELU whose multiplier for negative inputs is below a half. */
#ifndef AP_PRELU_INT8_H
#define AP_PRELU_INT8_H

#include "ap_broadcast.h"
#include "ap_narrowing.h"

typedef struct {
  ap_broadcast walk;
  int32_t zero_point[2];
  ap_constant above; /* int8_t[]: the result for each input from its zero point up */
  ap_narrowing below;
} ap_prelu_int8_params;

int ap_prelu_int8(const ap_call *call);

#endif
