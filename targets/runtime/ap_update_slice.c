#include "ap_update_slice.h"

#include "ap_fixed_point.h"
#include "ap_runs.h"

int ap_update_slice(const ap_call *call) {
  const ap_update_slice_params *p = call->params;
  const uint8_t *in = ap_row(call, 0, 0), *update = ap_row(call, 1, 0);
  const void *starts = ap_row(call, 2, 0);
  uint8_t *out = ap_row(call, 3, 0);
  const int32_t last = p->rank - 1, line_items = p->update_sizes[last], line_bytes = line_items * p->item_bytes;
  if (out != in) ap_copy_bytes(out, in, (size_t)p->size_bytes);
  for (int32_t line = 0;; line++) {
    int32_t rest = line * line_items, offset = 0, stride = p->item_bytes;
    for (int32_t axis = last; axis >= 0; axis--) {
      const int32_t size = p->update_sizes[axis];
      const int32_t start = ap_clamp(ap_index_at(starts, p->index_bytes, axis), 0, p->sizes[axis] - size);
      offset += (start + rest % size) * stride;
      rest /= size;
      stride *= p->sizes[axis];
    }
    if (rest) return 0;
    ap_copy_run(out + offset, update + line * line_bytes, line_bytes);
  }
}
