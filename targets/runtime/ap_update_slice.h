/* DYNAMIC_UPDATE_SLICE, in one unit. The operands are the source, the update, the start indices and the output. */
#ifndef AP_UPDATE_SLICE_H
#define AP_UPDATE_SLICE_H

#include "ap_index.h"

/* Trailing axes that the update fills count as one item. */
typedef struct {
  int32_t sizes[AP_INDEX_AXES], update_sizes[AP_INDEX_AXES];
  int32_t rank, item_bytes, size_bytes, index_bytes;
} ap_update_slice_params;

int ap_update_slice(const ap_call *call);

#endif
