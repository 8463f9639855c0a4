/* Shifts new values into the end of a delay line. */
#ifndef AP_APPEND_H
#define AP_APPEND_H

#include "ap_runtime.h"

typedef struct {
  int32_t kept_bytes, new_bytes; /* some are new */
} ap_append_params;

int ap_append(const ap_call *call);

#endif
