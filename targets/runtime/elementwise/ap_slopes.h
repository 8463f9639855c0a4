/* Requantising and integer activations: one multiplier from the input's zero point upwards, another below it. */
#ifndef AP_SLOPES_H
#define AP_SLOPES_H

#include "ap_element.h"
#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  ap_stored input;
  ap_result above;
  int32_t below_multiplier, below_shift, below_sign;
} ap_slopes_params;

int ap_slopes(const ap_call *call);

#endif
