/* CAST. Integers keep their low bits. A float loses its fraction, and becomes 0 if no 64-bit integer holds it. */
#ifndef AP_CAST_H
#define AP_CAST_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  int32_t in_type, out_type;
} ap_cast_params;

int ap_cast(const ap_call *call);

#endif
