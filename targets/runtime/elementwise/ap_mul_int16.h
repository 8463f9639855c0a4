/* Int16 MUL whose multiplier is below a half. */
#ifndef AP_MUL_INT16_H
#define AP_MUL_INT16_H

#include "ap_broadcast.h"
#include "ap_narrowing16.h"

typedef struct {
  ap_broadcast walk;
  ap_narrowing16 narrowing;
} ap_mul_int16_params;

int ap_mul_int16(const ap_call *call);

#endif
