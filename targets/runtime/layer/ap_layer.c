#include "ap_layer.h"

#include "ap_dot_loads.h"
#include "ap_runs.h"

/* Along one axis, `count` inputs from `first` lie under the kernel, the first of them at `tap`. */
typedef struct {
  int32_t first, tap, count;
} ap_layer_span;

AP_HOT static ap_layer_span sliding_span(int32_t origin, int32_t inputs, int32_t size, int32_t dilation) {
  int32_t tap = origin < 0 ? (dilation - 1 - origin) / dilation : 0;
  int32_t end = origin + (size - 1) * dilation < inputs ? size : (inputs - origin + dilation - 1) / dilation;
  return (ap_layer_span){origin + tap * dilation, tap, end - tap};
}

AP_HOT static ap_layer_span transposed_span(int32_t reach, int32_t inputs, int32_t size, int32_t stride) {
  int32_t first = reach < size ? 0 : (reach - size) / stride + 1;
  int32_t end = reach / stride < inputs ? reach / stride + 1 : inputs;
  return (ap_layer_span){first, reach - first * stride, end - first};
}

AP_INLINED void accumulate(const ap_call *call, ap_patch *patch, ap_layer_pixel pixel) {
  const void *row;
  patch->rows = &row;
  patch->row_count = patch->columns = 1;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    int is_last = unit == patch->layer->window.height - 1;
    row = ap_row(call, AP_LAYER_INPUT, unit);
    patch->tap = unit;
    patch->carried = unit ? call->scratch : NULL;
    patch->carry = is_last ? NULL : call->scratch;
    pixel(patch, is_last ? ap_row(call, AP_LAYER_OUTPUT, 0) : NULL);
  }
  patch->rows = NULL;
}

/* Copies a patch into one run, with the input's zero point in place of the padding, and makes that the patch. */
AP_HOT static void gather(ap_patch *patch, int32_t value_bytes) {
  uint8_t *run = patch->spare;
  const ap_window *w = &patch->layer->window;
  const int32_t tap_bytes = w->channels * value_bytes, taps = w->size_y * w->size_x;
  if (patch->row_count < w->size_y || patch->columns < w->size_x) {
    ap_fill_bytes(run, patch->layer->quantization.input_zero, (size_t)(taps * tap_bytes));
  }
  for (int32_t row = 0; row < patch->row_count; row++) {
    const uint8_t *from = (const uint8_t *)patch->rows[row] + patch->offset * value_bytes;
    ap_copy_run(run + (patch->tap + row * w->size_x) * tap_bytes, from, patch->columns * tap_bytes);
  }
  patch->row_count = 1;
  patch->columns = taps;
  patch->offset = patch->tap = 0;
}

/* Lists the input rows under a unit's kernel. Unoptimised, this and `aim` have left the stack before a pixel starts. */
static inline ap_layer_span start_row(const ap_call *call, ap_patch *patch, const void **rows, int32_t unit) {
  const ap_window *w = &patch->layer->window;
  const int32_t batch = unit / w->out_height, y = unit % w->out_height;
  const ap_layer_span down = patch->layer->form == AP_LAYER_TRANSPOSED
                                 ? transposed_span(y + w->pad_y, w->height, w->size_y, w->stride_y)
                                 : sliding_span(y * w->stride_y - w->pad_y, w->height, w->size_y, w->dilation_y);
  for (int32_t row = 0; row < down.count; row++) {
    rows[row] = ap_row(call, AP_LAYER_INPUT, batch * w->height + down.first + row * w->dilation_y);
  }
  if (patch->layer->batched_weights) patch->weights = ap_row(call, AP_LAYER_WEIGHTS, batch);
  return down;
}

/* Makes the patch that of output column x, and of the neighbours that can share it. */
static inline void aim(ap_patch *patch, const ap_layer_span *down, int32_t x) {
  const ap_layer_params *p = patch->layer;
  const ap_window *w = &p->window;
  const ap_layer_span across = p->form == AP_LAYER_TRANSPOSED
                                   ? transposed_span(x + w->pad_x, w->width, w->size_x, w->stride_x)
                                   : sliding_span(x * w->stride_x - w->pad_x, w->width, w->size_x, w->dilation_x);
  patch->row_count = across.count > 0 ? down->count : 0;
  patch->columns = across.count;
  if (p->tile > 1) {
    const int32_t inside = across.count == w->size_x ? p->end_inside - x : 1;
    patch->pixels = inside < p->tile ? inside : p->tile;
  }
  if (patch->row_count > 0) {
    patch->offset = across.first * w->channels;
    patch->tap = down->tap * w->size_x + across.tap;
  }
}

static inline void set_steps(ap_patch *patch) {
  const ap_window *w = &patch->layer->window;
  const int transposed = patch->layer->form == AP_LAYER_TRANSPOSED;
  patch->column_step = w->dilation_x * w->channels;
  patch->pixel_step = w->stride_x * w->channels;
  patch->tap_step_x = transposed ? -w->stride_x : 1;
  patch->tap_step_y = transposed ? -w->stride_y * w->size_x : w->size_x;
}

AP_INLINED void slide(const ap_call *call, ap_patch *patch, ap_layer_pixel pixel, ap_layer_pixel several,
                      int32_t value_bytes) {
  const void *own[AP_LAYER_STACK_ROWS];
  const ap_layer_params *p = patch->layer;
  const void **rows = p->window.size_y <= AP_LAYER_STACK_ROWS ? own : call->scratch;
  const void *gathered = patch->spare =
      rows == own ? call->scratch : (uint8_t *)rows + p->window.size_y * AP_POINTER_BYTES;
  set_steps(patch);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_layer_span down = start_row(call, patch, rows, unit);
    uint8_t *output = ap_row(call, AP_LAYER_OUTPUT, unit);
    for (int32_t x = 0; x < p->window.out_width; x += patch->pixels) {
      aim(patch, &down, x);
      patch->rows = rows;
      if (p->form == AP_LAYER_GATHERED) {
        gather(patch, value_bytes);
        patch->rows = &gathered;
      }
      (patch->pixels > 1 ? several : pixel)(patch, output + x * p->out_channels * value_bytes);
    }
  }
  patch->rows = NULL;
}

AP_HOT int ap_layer_walk(const ap_call *call, int32_t value_bytes, ap_layer_pixel pixel, ap_layer_pixel several) {
  const ap_layer_params *p = call->params;
  ap_patch patch;
  patch.layer = p;
  patch.weights = ap_row(call, AP_LAYER_WEIGHTS, 0);
  patch.bias = ap_row(call, AP_LAYER_BIAS, 0);
  patch.scales = ap_data(call, p->quantization.scales);
  patch.offset = patch.column_step = patch.tap = patch.tap_step_x = patch.tap_step_y = 0;
  patch.pixels = 1, patch.pixel_step = 0;
  patch.carried = patch.carry = NULL;
  if (p->form == AP_LAYER_ACCUMULATING) {
    accumulate(call, &patch, pixel);
  } else {
    slide(call, &patch, pixel, several, value_bytes);
  }
  return 0;
}
