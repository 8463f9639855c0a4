#include "ap_box.h"

#include "ap_fixed_point.h"
#include "ap_runs.h"

/* Gives the offset of the corner nearest to the one asked for at which the box fits, and whether it had to move. */
static int32_t corner_offset(const ap_call *call, int *moved) {
  const ap_box *p = call->params;
  const void *corner = ap_row(call, 1, 0);
  int32_t items = 0;
  *moved = 0;
  for (int32_t axis = 0; axis < p->rank; axis++) {
    const int32_t asked = ap_index_at(corner, p->index_bytes, axis);
    const int32_t start = ap_clamp(asked, 0, p->sizes[axis] - p->box_sizes[axis]);
    *moved |= start != asked;
    if (axis <= p->line_axis) items = items * p->sizes[axis] + start;
  }
  return items * p->item_bytes;
}

/* How far from the corner a line of the box starts; negative after the last line. */
static int32_t line_offset(const ap_box *p, int32_t line) {
  int32_t offset = 0, stride = p->item_bytes;
  for (int32_t axis = p->line_axis; axis > 0; axis--) {
    stride *= p->sizes[axis];
    offset += line % p->box_sizes[axis - 1] * stride;
    line /= p->box_sizes[axis - 1];
  }
  return line ? -1 : offset;
}

int ap_take_box(const ap_call *call) {
  const ap_box *p = call->params;
  const int32_t line_bytes = p->box_sizes[p->line_axis] * p->item_bytes;
  int moved;
  const uint8_t *corner = (const uint8_t *)ap_row(call, 0, 0) + corner_offset(call, &moved);
  uint8_t *box = ap_row(call, 2, 0);
  if (moved) return AP_BAD_INDEX;
  for (int32_t line = 0, offset; (offset = line_offset(p, line)) >= 0; line++) {
    ap_copy_run(box + line * line_bytes, corner + offset, line_bytes);
  }
  return 0;
}

int ap_put_box(const ap_call *call) {
  const ap_box *p = call->params;
  const int32_t line_bytes = p->box_sizes[p->line_axis] * p->item_bytes;
  const uint8_t *in = ap_row(call, 0, 0), *box = ap_row(call, 2, 0);
  int moved;
  uint8_t *out = ap_row(call, 3, 0), *corner = out + corner_offset(call, &moved);
  if (out != in) ap_copy_bytes(out, in, (size_t)p->size_bytes);
  for (int32_t line = 0, offset; (offset = line_offset(p, line)) >= 0; line++) {
    ap_copy_run(corner + offset, box + line * line_bytes, line_bytes);
  }
  return 0;
}
