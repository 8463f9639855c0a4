/* The walk of `ap_conv_dsp_tile.h`, for a file that has defined AP_LANES. */
#ifndef AP_DSP_STRIPS_H
#define AP_DSP_STRIPS_H

#include "ap_conv_dsp_tile.h"
#include "ap_dsp_steps.h"

/* A pixel of each lane. A table of them ends with an entry that has no inputs. */
typedef struct {
  const ap_halves *in;
  int8_t *out[AP_LANES];
} __attribute__((may_alias)) abreast;

/* Where a lane stands. */
typedef struct {
  int32_t unit, column, listed_unit;
  int8_t *out_row;
  const int8_t *rows[AP_STACK_ROWS];
} lane;

/* Widens `columns` columns, from input column `xs[i]` of each lane on. */
typedef void widening(const ap_call *call, const lane *lanes, const int32_t *xs, int32_t columns, ap_halves *to);

/* Computes every channel of the table's pixels, with `room` for a block. */
typedef void multiplying(const ap_call *call, const abreast *table, void *room);

/* How many of `left` columns from x on lie on one side of the image's edges. */
static inline int32_t alike(const ap_conv_dsp_tile_params *p, int32_t x, int32_t left) {
  const int32_t edge = x < 0 ? 0 : p->conv.window.width;
  if (x >= edge || x + (left - 1) * p->spacing < edge) return left;
  return (edge - x + p->spacing - 1) / p->spacing;
}

/* A lane's columns, all on one side of the image's edges. Padding is the same pixel again. */
typedef struct {
  const int8_t *padding;
  int32_t offset, step;
} columns_at;

AP_STEP columns_at find_columns(const ap_call *call, int32_t x) {
  const ap_conv_dsp_tile_params *p = call->params;
  const int32_t channels = p->conv.window.channels;
  const int32_t offset = x < p->conv.window.width ? x * channels : -1;
  return (columns_at){ap_data(call, p->conv.padding), offset, p->spacing * channels};
}

AP_STEP const int8_t *source(const columns_at *at, const int8_t *row, int32_t *step) {
  *step = row && at->offset >= 0 ? at->step : 0;
  return ap_conv_run(row, at->offset, at->padding);
}

/* Widens a strip of at most `most` entries, lists them, and moves the lanes on. Returns how many there were. */
AP_STEP int32_t add_strip(const ap_call *call, lane *lanes, int32_t most, abreast *entry, ap_halves **space,
                          widening *widen) {
  const ap_conv_dsp_tile_params *p = call->params;
  const ap_window *w = &p->conv.window;
  int32_t count = most < p->longest ? most : p->longest, xs[AP_LANES];
  for (int i = 0; i < AP_LANES; i++) {
    lane *const own = lanes + i;
    while (own->column >= w->out_width) own->column -= w->out_width, own->unit++;
    if (own->listed_unit != own->unit) {
      ap_conv_list_rows(call, own->listed_unit = own->unit, 0, w->size_y, own->rows);
      own->out_row = ap_row(call, 1, own->unit);
    }
    if (count > w->out_width - own->column) count = w->out_width - own->column;
    xs[i] = own->column * w->stride_x - w->pad_x;
    entry->out[i] = own->out_row + own->column * p->conv.out_channels;
  }
  for (int i = 0; i < AP_LANES; i++) lanes[i].column += count;

  const int32_t in_step = 2 * p->advance * p->column_steps, out_step = p->conv.out_channels;
  const ap_halves *in = *space;
  int8_t *first = entry->out[0], *second = entry->out[1], *last = entry->out[AP_LANES - 1];
  for (const abreast *end = entry + count; entry != end; entry++) {
    entry->in = in, entry->out[0] = first, entry->out[1] = second, entry->out[AP_LANES - 1] = last;
    in += in_step, first += out_step, second += out_step, last += out_step;
  }
  for (int32_t left = (count - 1) * p->advance + w->size_x, columns; left; left -= columns) {
    columns = left;
    for (int i = 0; i < AP_LANES; i++) columns = alike(p, xs[i], columns);
    widen(call, lanes, xs, columns, *space);
    *space += 2 * columns * p->column_steps;
    for (int i = 0; i < AP_LANES; i++) xs[i] += columns * p->spacing;
  }
  return count;
}

AP_HOT static void settle(const ap_conv_params *p, const abreast *entry) {
  for (; entry->in; entry++) {
    for (int i = 0; i < AP_LANES; i++) ap_dsp_settle(p, entry->out[i], entry->out[i], p->out_channels);
  }
}

/* Tiles run on from one row of the band into the next. Lanes overlap where the pixels do not divide among them. */
AP_HOT AP_APART int by_tiles(const ap_call *call, ap_halves *scratch, widening *widen, multiplying *multiply) {
  const ap_conv_dsp_tile_params *p = call->params;
  abreast *const table = (abreast *)(scratch + p->copy_bytes / 4);
  lane lanes[AP_LANES];
  for (int i = 0; i < AP_LANES; i++) lanes[i].unit = call->first, lanes[i].column = 0, lanes[i].listed_unit = -1;
  for (int32_t left = (call->end - call->first) * p->conv.window.out_width; left > 0; left -= p->conv.tile) {
    const int32_t pixels = left < p->conv.tile ? left : p->conv.tile, count = (pixels + AP_LANES - 1) / AP_LANES;
    ap_halves *space = (ap_halves *)(table + count) + 1;
    for (int i = 0; i < AP_LANES; i++) {
      lanes[i].unit = lanes[AP_LANES - 1].unit;
      lanes[i].column = lanes[AP_LANES - 1].column + (i * count < pixels - count ? i * count : pixels - count);
    }
    for (int32_t done = 0; done < count;) done += add_strip(call, lanes, count - done, table + done, &space, widen);
    table[count].in = NULL;
    multiply(call, table, scratch);
    if (p->settles) settle(&p->conv, table);
  }
  return 0;
}

#endif
