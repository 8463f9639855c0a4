/* Calls the function that the user supplies for a custom operator. The scratch starts with its arrays of
 * pointers, so `inputs` is also the address from which a declared operator's own scratch is found. */
#ifndef AP_CUSTOM_H
#define AP_CUSTOM_H

#include "ap_runtime.h"

typedef struct {
  int32_t function;     /* among the session's externals */
  ap_constant operands; /* int32_t[]: of each input, then each output; -1 if it is absent or empty */
  int32_t input_count, output_count;
  ap_constant options;
  uint32_t option_bytes;
} ap_custom_params;

int ap_custom(const ap_call *call);

#endif
