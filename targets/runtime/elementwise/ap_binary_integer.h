/* Arithmetic on plain integers and booleans. Results wrap around before they are clamped. */
#ifndef AP_BINARY_INTEGER_H
#define AP_BINARY_INTEGER_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  int32_t operation, type;
  int32_t has_low, low, has_high, high;
} ap_binary_integer_params;

int ap_binary_integer(const ap_call *call);

#endif
