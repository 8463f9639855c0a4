/* Int8 MUL whose multiplier is below a half and whose output may take any value. */
#ifndef AP_MUL_INT8_H
#define AP_MUL_INT8_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  int32_t zero_point[2];
  int32_t multiplier;
  int32_t offset; /* the output's zero point and a half, before the right shift */
  int32_t right_shift;
} ap_mul_int8_params;

int ap_mul_int8(const ap_call *call);

#endif
