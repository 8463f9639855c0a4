/* GATHER, GATHER_ND and EMBEDDING_LOOKUP. The operands are the source, the indices and the output.
 *
 * The source is a list of blocks, and each index picks one run from every block of its batch entry. A unit covers the
 * blocks in one source row; where a row is a single block, several units may share its picks.
 */
#ifndef AP_GATHER_H
#define AP_GATHER_H

#include "ap_index.h"

typedef struct {
  int32_t limits[AP_INDEX_AXES]; /* for each of an index's `depth` numbers */
  int32_t depth, index_bytes;
  int32_t run_bytes, block_bytes;
  int32_t batch_blocks, row_blocks;
  int32_t shares, share_picks;
} ap_gather_runs_params;

int ap_gather_runs(const ap_call *call);

#endif
