/* The walk of a reduction. Its kernel's parameters start with an `ap_reduction`.
 *
 * A unit is an input row: `groups` of `slices` of `lanes` elements. Each group gives one slice of output. If `parts` is
 * over 1, a group runs through that many rows, and accumulators in scratch carry it from each to the next.
 */
#ifndef AP_REDUCTION_H
#define AP_REDUCTION_H

#include "ap_runtime.h"

typedef struct {
  int32_t groups, parts, slices, lanes;
  int32_t in_bytes, out_bytes; /* of an element */
} ap_reduction;

/* Takes in one part of a group. `out` is NULL for all but the last. Lanes are finished in rising order. */
typedef void ap_reduce_part(const ap_call *call, const void *in, int32_t part, void *out);

int ap_reduce_groups(const ap_call *call, ap_reduce_part *reduce);

#endif
