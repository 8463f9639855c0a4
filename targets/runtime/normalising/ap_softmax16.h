/* SOFTMAX on int16, by two tables of 513 samples that span the int16 range. */
#ifndef AP_SOFTMAX16_H
#define AP_SOFTMAX16_H

#include "ap_lines.h"

typedef struct {
  ap_lines lines;
  int32_t multiplier, shift; /* from a stored difference to steps of 10 / 65535 */
  ap_constant exponential;   /* exp(x) from -10 to 0 */
  ap_constant reciprocal;    /* 1 / x from 1 to 2 */
} ap_softmax16_params;

int ap_softmax16(const ap_call *call);

#endif
