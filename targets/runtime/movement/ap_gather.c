#include "ap_gather.h"

#include "ap_runs.h"

/* Which run of a block index n picks; negative if it lies outside. */
static int32_t picked_run(const ap_gather_runs_params *p, const void *indices, int32_t n) {
  int32_t run = 0;
  for (int32_t axis = 0; axis < p->depth; axis++) {
    int32_t index = ap_index_at(indices, p->index_bytes, n * p->depth + axis);
    if (index < 0 || index >= p->limits[axis]) return -1;
    run = run * p->limits[axis] + index;
  }
  return run;
}

int ap_gather_runs(const ap_call *call) {
  const ap_gather_runs_params *p = call->params;
  const void *indices = ap_row(call, 1, 0);
  ap_loop blocks = {0, p->block_bytes, p->share_picks * p->run_bytes};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int32_t row = unit / p->shares;
    const uint8_t *in = ap_row(call, 0, row);
    uint8_t *out = ap_row(call, 2, unit);
    for (int32_t done = 0; done < p->row_blocks; done += blocks.times) {
      const int32_t block = row * p->row_blocks + done, batch = block / p->batch_blocks;
      const int32_t first_pick = (batch * p->shares + unit % p->shares) * p->share_picks;
      const int32_t left_in_batch = (batch + 1) * p->batch_blocks - block;
      blocks.times = left_in_batch < p->row_blocks - done ? left_in_batch : p->row_blocks - done;
      for (int32_t pick = 0; pick < p->share_picks; pick++) {
        int32_t run = picked_run(p, indices, first_pick + pick);
        if (run < 0) return AP_BAD_INDEX;
        ap_copy_runs(out + done * blocks.target_stride + pick * p->run_bytes,
                     in + done * blocks.source_stride + run * p->run_bytes, &blocks, p->run_bytes, AP_BLOCK_BYTES);
      }
    }
  }
  return 0;
}
