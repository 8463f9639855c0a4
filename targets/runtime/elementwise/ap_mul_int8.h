/* Int8 MUL whose multiplier is below a half and whose output may take any value. */
#ifndef AP_MUL_INT8_H
#define AP_MUL_INT8_H

#include "ap_broadcast.h"
#include "ap_narrowing.h"

typedef struct {
  ap_broadcast walk;
  int32_t zero_point[2];
  ap_narrowing narrowing;
} ap_mul_int8_params;

int ap_mul_int8(const ap_call *call);

#endif
