#include "ap_conv.h"

/* Of rows that are all inside the image. */
static inline void list(const ap_call *call, int32_t y, int32_t step, const int8_t **restrict rows,
                        const int8_t *const *end) {
  do {
    *rows++ = ap_row(call, 0, y);
    y += step;
  } while (rows != end);
}

AP_HOT void ap_conv_list_rows(const ap_call *call, int32_t unit, int32_t tap, int32_t count, const int8_t **rows) {
  const ap_window *w = &((const ap_conv_params *)call->params)->window;
  const int32_t step = w->dilation_y;
  const int8_t **end = rows + count;
  int32_t first_row = 0;
  if (unit >= w->out_height) {
    first_row = unit / w->out_height * w->height;
    unit %= w->out_height;
  }
  int32_t y = unit * w->stride_y - w->pad_y + tap * step, last = y + (count - 1) * step;
  for (; y < 0 && rows != end; y += step) *rows++ = NULL;
  for (; last >= w->height && rows != end; last -= step) *--end = NULL;
  if (rows == end) return;
  /* The branches are alike so that each gets a loop that knows how rows are found. */
  if (call->operands->space == AP_TABLE16) {
    list(call, first_row + y, step, rows, end);
  } else if (call->operands->space == AP_ARENA) {
    list(call, first_row + y, step, rows, end);
  } else {
    list(call, first_row + y, step, rows, end);
  }
}

#include "ap_conv_move.h"

AP_HOT void ap_conv_release(const ap_conv_params *p, int8_t *row, const int8_t *waiting) {
  const int32_t gap = p->held * p->out_channels;
  move(row + gap, row, p->window.out_width * p->out_channels - gap);
  move(row, waiting, gap);
}
