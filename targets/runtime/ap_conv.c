#include "ap_conv.h"

/* Of rows that are all inside the image. */
static inline void list(const ap_call *call, int32_t y, int32_t step, const int8_t **restrict rows,
                        const int8_t *const *end) {
  do {
    *rows++ = ap_row(call, 0, y);
    y += step;
  } while (rows != end);
}

void ap_conv_list_rows(const ap_call *call, int32_t unit, int32_t tap, int32_t count, const int8_t **rows) {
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

/* Copies from the last byte to the first, so `to` may overlap `from` from above. */
static void move(int8_t *to, const int8_t *from, int32_t count) {
  int8_t *target = to + count;
  const int8_t *source = from + count;
#if AP_CPU_CORTEX_M55
  for (const int8_t *stop = from + (count & 15); source != stop;) {
    __asm__ volatile("vldrb.8 q0, [%1, #-16]!\n vstrb.8 q0, [%0, #-16]!"
                     : "+r"(target), "+r"(source)::"q0", "memory");
  }
#elif defined(__GNUC__)
  if (((uintptr_t)target | (uintptr_t)source) % 4 == 0) {
    for (const int8_t *stop = from + (count & 7); source != stop; source -= 8, target -= 8) {
      uint32_t low, high;
      __builtin_memcpy(&low, __builtin_assume_aligned(source - 8, 4), 4);
      __builtin_memcpy(&high, __builtin_assume_aligned(source - 4, 4), 4);
      __builtin_memcpy(__builtin_assume_aligned(target - 8, 4), &low, 4);
      __builtin_memcpy(__builtin_assume_aligned(target - 4, 4), &high, 4);
    }
  }
#endif
  while (source != from) *--target = *--source;
}

void ap_conv_release(const ap_conv_params *p, int8_t *row, const int8_t *waiting) {
  const int32_t gap = p->held * p->out_channels;
  move(row + gap, row, p->window.out_width * p->out_channels - gap);
  move(row, waiting, gap);
}
