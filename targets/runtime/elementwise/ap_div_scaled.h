/* DIV on 8-bit quantised values: the dividend times the divisor's reciprocal, each at full precision. */
#ifndef AP_DIV_SCALED_H
#define AP_DIV_SCALED_H

#include "ap_broadcast.h"
#include "ap_element.h"

typedef struct {
  ap_broadcast walk;
  ap_stored input[2];
  ap_result result;
} ap_div_scaled_params;

int ap_div_scaled(const ap_call *call);

#endif
