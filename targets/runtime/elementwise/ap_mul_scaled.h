/* MUL on any quantised type. */
#ifndef AP_MUL_SCALED_H
#define AP_MUL_SCALED_H

#include "ap_broadcast.h"
#include "ap_element.h"

typedef struct {
  ap_broadcast walk;
  ap_stored input[2];
  ap_result result;
} ap_mul_scaled_params;

int ap_mul_scaled(const ap_call *call);

#endif
