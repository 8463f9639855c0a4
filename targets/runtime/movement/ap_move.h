/* The strided copy behind slices, joins, pads, transposes and tiles. A unit is an output row.
 *
 * The output is made of pieces. Each is a nest of loops around one run of bytes: the outer loops step from unit to
 * unit, and the inner ones stay within one input row and one output row.
 */
#ifndef AP_MOVE_H
#define AP_MOVE_H

#include "ap_runs.h"

/* A fill and a copy are numbered by their `advance` in `ap_copy_runs`. */
enum { AP_MOVE_FILL = 0, AP_MOVE_LOOK_UP = 1, AP_MOVE_COPY = AP_BLOCK_BYTES };

/* After it come its outer loops, whose target strides are in units and fall; its inner loops, innermost first; and for
 * AP_MOVE_LOOK_UP a table of 256 bytes. For AP_MOVE_FILL the operand is one block. */
typedef struct {
  int32_t operand, row_bytes;
  int32_t source_offset; /* of the first run, from the start of the tensor */
  int32_t first_unit, target_offset;
  int32_t run_bytes, method;
  int32_t outer_loops, inner_loops;
  int32_t lines; /* passes of the innermost loop in one row */
  int32_t words_after;
} ap_piece;

typedef struct {
  ap_constant pieces;
  int32_t piece_count;
  int32_t target; /* the output's operand */
} ap_move_params;

int ap_move(const ap_call *call);

#endif
