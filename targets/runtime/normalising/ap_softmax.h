/* SOFTMAX from 8-bit values to 8- or 16-bit ones. */
#ifndef AP_SOFTMAX_H
#define AP_SOFTMAX_H

#include "ap_exponentials.h"
#include "ap_lines.h"

typedef struct {
  ap_lines lines;
  ap_exponentials exp;
  int32_t low; /* the output's zero point, which is its lowest value */
} ap_softmax_params;

int ap_softmax(const ap_call *call);

#endif
