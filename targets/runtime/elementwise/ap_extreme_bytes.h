/* MAXIMUM and MINIMUM of 8-bit values, and so LOGICAL_OR and LOGICAL_AND. */
#ifndef AP_EXTREME_BYTES_H
#define AP_EXTREME_BYTES_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  uint32_t flip; /* with these bits flipped, the byte to take is the larger unsigned one */
} ap_extreme_bytes_params;

int ap_extreme_bytes(const ap_call *call);

#endif
