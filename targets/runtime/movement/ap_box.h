/* SLICE and DYNAMIC_UPDATE_SLICE at a corner that is computed at run time. Each is one unit. */
#ifndef AP_BOX_H
#define AP_BOX_H

#include "ap_index.h"

/* The box fills every axis after `line_axis`. Those count as one item. */
typedef struct {
  int32_t sizes[AP_INDEX_AXES], box_sizes[AP_INDEX_AXES];
  int32_t rank, line_axis, item_bytes, size_bytes, index_bytes;
} ap_box;

typedef ap_box ap_take_box_params;
typedef ap_box ap_put_box_params;

/* The operands are the whole, the corner and the output. A box that lies outside is AP_BAD_INDEX. */
int ap_take_box(const ap_call *call);

/* The operands are the whole, the corner, the box and the output. A box that lies outside is moved inside. */
int ap_put_box(const ap_call *call);

#endif
