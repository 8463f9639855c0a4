/* PRELU on any quantised type. */
#ifndef AP_PRELU_SCALED_H
#define AP_PRELU_SCALED_H

#include "ap_broadcast.h"
#include "ap_element.h"

typedef struct {
  ap_broadcast walk;
  ap_stored input[2];
  ap_result above, below;
} ap_prelu_scaled_params;

int ap_prelu_scaled(const ap_call *call);

#endif
