/* Any function from a byte to a byte. */
#ifndef AP_LOOKUP_H
#define AP_LOOKUP_H

#include "ap_map.h"

typedef struct {
  int32_t count;     /* in a row */
  ap_constant table; /* uint8_t[256] */
} ap_lookup_params;

int ap_lookup(const ap_call *call);

#endif
