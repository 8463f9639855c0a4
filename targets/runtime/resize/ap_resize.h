/* What the RESIZE_BILINEAR kernels share: the walk over output pixels. A unit is an output row of one batch entry. */
#ifndef AP_RESIZE_H
#define AP_RESIZE_H

#include "ap_resize_rows.h"

/* The two input rows or columns that an output one lies between, and the weight of the second. */
typedef struct {
  int32_t low, high;
  union {
    int32_t fixed; /* of 1024 */
    float real;
  } weight;
} ap_resize_tap;

typedef struct {
  int32_t height, out_height, out_width, channels;
  ap_constant rows, columns; /* ap_resize_tap[] */
  ap_resize_repeat repeat;
} ap_resize;

/* Defines a kernel. `blend(out, top_left, bottom_left, top_right, bottom_right, channels, y, x)` writes one pixel. */
#define AP_RESIZE_KERNEL(name, type, blend)                                                   \
  int name(const ap_call *call) {                                                             \
    const ap_resize *p = call->params;                                                        \
    const ap_resize_tap *rows = ap_data(call, p->rows), *columns = ap_data(call, p->columns); \
    const ap_resize_tap *const end = columns + p->out_width;                                  \
    const int32_t channels = p->channels;                                                     \
    for (int32_t unit = call->first; unit < call->end; unit++) {                              \
      const int32_t out_row = unit % p->out_height, lap = ap_resize_lap(&p->repeat, out_row); \
      const ap_resize_tap y = rows[out_row - lap * p->repeat.period];                         \
      const int32_t first_row = unit / p->out_height * p->height + lap * p->repeat.advance;   \
      const type *top = ap_row(call, 0, first_row + y.low);                                   \
      const type *bottom = ap_row(call, 0, first_row + y.high);                               \
      type *out = ap_row(call, 1, unit);                                                      \
      for (const ap_resize_tap *x = columns; x != end; x++, out += channels) {                \
        const int32_t left = x->low * channels, right = x->high * channels;                   \
        blend(out, top + left, bottom + left, top + right, bottom + right, channels, y, *x);  \
      }                                                                                       \
    }                                                                                         \
    return 0;                                                                                 \
  }

#endif
