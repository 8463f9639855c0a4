/* Copies of many equal runs of bytes, which may be as short as one byte and have any alignment. */
#ifndef AP_RUNS_H
#define AP_RUNS_H

#include "ap_runtime.h"

enum { AP_BLOCK_BYTES = 16 };

typedef struct {
  int32_t times; /* at least 1 */
  int32_t source_stride, target_stride;
} ap_loop;

/* Copies a run for each turn of the loop. A long run moves upwards in blocks, which are `advance` apart in the source:
 * AP_BLOCK_BYTES for a copy, or 0 to fill with one block of equal items. A run may overlap its source from a block
 * below. It is fastest when every address and size is a multiple of 4. */
void ap_copy_runs(uint8_t *to, const uint8_t *from, const ap_loop *loop, int32_t run_bytes, int32_t advance);

static inline void ap_copy_run(uint8_t *to, const uint8_t *from, int32_t run_bytes) {
  const ap_loop once = {1, 0, 0};
  ap_copy_runs(to, from, &once, run_bytes, AP_BLOCK_BYTES);
}

#endif
