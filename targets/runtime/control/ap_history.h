/* The history of a sliding window: rings in the state, which turn after each inference instead of moving. */
#ifndef AP_HISTORY_H
#define AP_HISTORY_H

#include "ap_runtime.h"

/* From its phase on, a ring holds the kept bytes, oldest first, and then the `turn_bytes` that an inference adds. */
typedef struct {
  uint32_t offset, size_bytes, turn_bytes;
  uint32_t phase; /* where that word is in the arena */
} ap_history_ring;

/* An operand whose rows from `row` on are first `rows` of a ring, from `start` bytes after its phase. */
typedef struct {
  ap_operand own;
  ap_history_ring ring;
  uint32_t row, rows, start;
} ap_splice;

typedef struct {
  ap_constant rings; /* ap_history_ring[ring_count] */
  uint32_t ring_count;
  ap_constant primer; /* the model's program, in which only the steps that lead to a ring do anything */
  ap_variable zeros;  /* new rows that mean 0 */
} ap_history;

#endif
