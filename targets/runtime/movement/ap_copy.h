/* Copies one operand to another, a row for each unit, where the two could not share memory. */
#ifndef AP_COPY_H
#define AP_COPY_H

#include "ap_runtime.h"

typedef struct {
  uint32_t size_bytes;
} ap_copy_params;

int ap_copy(const ap_call *call);

#endif
