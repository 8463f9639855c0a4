/* The walk of a kernel whose inputs broadcast. Its parameters start with an `ap_broadcast`.
 *
 * A unit is an output row of `blocks`, a block is `repeats` spans, and a span is `count` elements, along which each
 * input either moves or stands still. A kernel supplies only the loop over a span.
 */
#ifndef AP_BROADCAST_H
#define AP_BROADCAST_H

#include "ap_runtime.h"

/* The way from span to span. Operators of one shape share it. */
typedef struct {
  int32_t inputs;
  int32_t units_per_row[3];
  int32_t repeat_bytes[3]; /* from a span to the next in its block */
  ap_constant axes; /* int32_t[axis_count][4], innermost first: its blocks, then each input's stride in bytes */
  int32_t axis_count;
  int32_t blocks, repeats;
} ap_broadcast_route;

typedef struct {
  int32_t step; /* elements from one to the next in a span: 1 or 0 */
} ap_broadcast_input;

typedef struct {
  ap_constant route;
  ap_broadcast_input input[3];
  int32_t count;
  int32_t span_bytes; /* of the output */
} ap_broadcast;

/* With two inputs, `c` is the image, from which constants are offset. A result other than 0 ends the inference. */
typedef int ap_span(const void *params, const void *a, const void *b, const void *c, void *out);

int ap_broadcast_spans(const ap_call *call, ap_span *span);

#endif
