/* LOG_SOFTMAX on 8-bit values. The output is in steps of 1/16, down from the top of its range. */
#ifndef AP_LOG_SOFTMAX_H
#define AP_LOG_SOFTMAX_H

#include "ap_exponentials.h"
#include "ap_lines.h"

typedef struct {
  ap_lines lines;
  ap_exponentials exp;
  int32_t multiplier, shift; /* from a stored difference to Q26 */
  int32_t reverse_multiplier, reverse_shift;
  int32_t radius; /* the largest stored difference that Q26 holds */
} ap_log_softmax_params;

int ap_log_softmax(const ap_call *call);

#endif
