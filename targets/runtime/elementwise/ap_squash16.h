/* LOGISTIC and TANH on int16. */
#ifndef AP_SQUASH16_H
#define AP_SQUASH16_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* in a row */
  ap_constant table;
  int32_t multiplier, shift; /* to steps of 1 / (3 * 4096) */
  int32_t is_tanh;
} ap_squash16_params;

int ap_squash16(const ap_call *call);

#endif
