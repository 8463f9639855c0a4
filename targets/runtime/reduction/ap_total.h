/* ADD_N and CUMSUM: sums of many terms on one scale. */
#ifndef AP_TOTAL_H
#define AP_TOTAL_H

#include "ap_runtime.h"

typedef struct {
  int32_t type; /* int8, int32 or float32; the rest is for int8 */
  int32_t in_zero_point, multiplier, shift, out_zero_point;
} ap_total;

typedef struct {
  int32_t count; /* in a row */
  int32_t inputs;
  ap_total total;
} ap_add_n_params;

/* A row is `groups` of `depth` slices of `lanes` elements. */
typedef struct {
  int32_t groups, depth, lanes;
  int32_t exclusive, reverse;
  ap_total total;
} ap_cumsum_params;

int ap_add_n(const ap_call *call);
int ap_cumsum(const ap_call *call);

#endif
