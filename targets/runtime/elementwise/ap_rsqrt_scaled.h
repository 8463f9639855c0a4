/* RSQRT on int16. An input that is not positive gives the largest value. */
#ifndef AP_RSQRT_SCALED_H
#define AP_RSQRT_SCALED_H

#include "ap_element.h"
#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  ap_stored input;
  ap_result result; /* from Q20 */
} ap_rsqrt_scaled_params;

int ap_rsqrt_scaled(const ap_call *call);

#endif
