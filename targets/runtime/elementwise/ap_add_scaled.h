/* ADD, SUB and SQUARED_DIFFERENCE on any quantised type. */
#ifndef AP_ADD_SCALED_H
#define AP_ADD_SCALED_H

#include "ap_addend.h"
#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  ap_addend addend[2];
  int32_t sign; /* of the second input */
  int32_t squares;
  ap_result result;
} ap_add_scaled_params;

int ap_add_scaled(const ap_call *call);

#endif
