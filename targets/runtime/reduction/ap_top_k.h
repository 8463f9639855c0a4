/* TOPK_V2: from each line, the largest values in falling order, and their indices. Of equal values the first wins. */
#ifndef AP_TOP_K_H
#define AP_TOP_K_H

#include "ap_runtime.h"

typedef struct {
  int32_t lines; /* in a row */
  int32_t depth, kept;
  int32_t type, index_type;
} ap_top_k_params;

int ap_top_k(const ap_call *call);

#endif
