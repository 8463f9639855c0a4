/* The outer loops of int8 convolution and dense layers, which every processor shares.
 *
 * A kernel is one of the walks below, given a processor's inner loops. The walks find rows, windows and padding; the
 * inner loops see only runs of bytes, and weights in whatever order the compiler packed for them.
 *
 * The input's zero point is folded into the bias, so padding is read from a constant run of zero points.
 */
#ifndef AP_CONV_H
#define AP_CONV_H

#include "ap_apart.h"
#include "ap_fixed_point.h"
#include "ap_window.h"

/* A walk shares its kernel's frame and calls its loops directly, whatever the level of optimisation. */
#if defined(__GNUC__)
#define AP_WALK static inline __attribute__((always_inline))
#else
#define AP_WALK static inline
#endif

enum { AP_MAX_TILE = 8, AP_MAX_LANES = 16, AP_STACK_TAPS = 60, AP_STACK_ROWS = 11, AP_STACK_SCRATCH_BYTES = 160 };

/* A file whose tiles of patches are smaller says so first, which saves stack. */
#ifndef AP_MAX_PATCHES
#define AP_MAX_PATCHES AP_MAX_TILE
#endif

typedef struct {
  ap_window window;
  int32_t out_channels;
  int32_t groups;    /* of channels that do not mix; in a depthwise layer, one for each input channel */
  int32_t tile;      /* pixels that are multiplied together */
  int32_t run_depth; /* weights for a kernel row of a patch, or for a tap that is read in place, with their padding */
  int32_t output_zero, low, high;
  int32_t scale_step;  /* 1, or 0 if all channels share one entry of `scales` */
  ap_constant padding; /* input zero points: for a kernel row of a patch, and for a tap of `padded_run` pixels */
  int32_t padded_run;
  int32_t first_inside, end_inside; /* the output columns whose windows lie between the image's sides */
  int32_t on_stack; /* whether the scratch is small enough for the walk to keep it there */
  int32_t held;     /* see ap_conv_place */
  ap_constant weights, bias, scales;
} ap_conv_params;

/* Sums wrap as TFLite Micro's do in practice, which only unsigned arithmetic may. */
typedef uint32_t ap_sum;

/* Where the runs of neighbouring windows come from, and where they go. */
typedef struct {
  const int8_t *const *rows;
  int32_t height;
  const int8_t *padding;
  int32_t in_step;             /* from one pixel's run to the next one's */
  int32_t run_step, slot_step; /* from a run to the next in its patch, and to the same in the next patch */
} ap_window_runs;

/* Copies `count` inputs from each row, as `ap_conv_run` finds them, for one or more pixels. */
typedef void ap_gather(const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count, int32_t pixels);

/* Computes every channel of `pixels` pixels, each from one run of inputs: an input pixel or a patch. */
typedef void ap_multiply_pixels(const ap_call *call, const int8_t *const *in, int8_t *const *out, int32_t pixels,
                                void *scratch);

/* Adds the products of `count` inputs to a block of channels' sums. */
typedef void ap_dot(ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count);

/* Adds the product of each of `count` inputs and its weight to a sum of its own. */
typedef void ap_products(ap_sum *sums, const int8_t *in, const int8_t *weights, int32_t count);

/* Stores the outputs of `count` channels, from `channel` on. */
typedef void ap_finish(const ap_call *call, const ap_sum *sums, int32_t channel, int32_t count, int8_t *out);

/* Computes neighbouring pixels, one after the other. Under tap t, pixel i has the input pixel at
 * `taps[t] + i * stride_x * channels`. */
typedef void ap_multiply_taps(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels);

/* Lists a unit's input rows under `count` kernel rows from `tap` on, with NULL for those that are padding. */
void ap_conv_list_rows(const ap_call *call, int32_t unit, int32_t tap, int32_t count, const int8_t **rows);

/* Where to compute a pixel of an output row. The first `held` wait on the stack and the others lie that much too low,
 * clear of the inputs that are still to be read, so that the row can take the very place of an input row. */
static inline int8_t *ap_conv_place(const ap_conv_params *p, int8_t *row, int8_t *waiting, int32_t column) {
  return column < p->held ? waiting + column * p->out_channels : row + (column - p->held) * p->out_channels;
}

/* Moves each pixel of a finished row, some of which were held, to its own place. */
void ap_conv_release(const ap_conv_params *p, int8_t *row, const int8_t *waiting);

/* The input pixel in column x of a row, or zero points if either lies outside the image. */
static inline const int8_t *ap_conv_pixel(const ap_call *call, const int8_t *row, int32_t x) {
  const ap_conv_params *p = call->params;
  if (row && (uint32_t)x < (uint32_t)p->window.width) return row + x * p->window.channels;
  return ap_data(call, p->padding);
}

/* How many of the `left` taps of a kernel row, from column x on, are neighbours on one side of the image's edge. */
static inline int32_t ap_conv_adjoining(const ap_window *w, int32_t x, int32_t left) {
  const int32_t taps = w->dilation_x > 1 ? 1 : x < 0 ? -x : x < w->width ? w->width - x : left;
  return taps < left ? taps : left;
}

/* A run that lies `offset` bytes into a row, or zero points if the row is absent or the offset negative. */
static inline const int8_t *ap_conv_run(const int8_t *row, int32_t offset, const int8_t *padding) {
  return row && offset >= 0 ? row + offset : padding;
}

/* Gathers a window that starts in column `left` and is dilated, leaves the image, or is taller than `rows` can list. */
static inline void ap_conv_gather_pieces(const ap_call *call, int32_t unit, int32_t left, const int8_t **rows,
                                         int8_t *patch, ap_gather *gather) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  ap_window_runs runs = {rows, 0, ap_data(call, p->padding), 0, p->run_depth, 0};
  for (int32_t top = 0; top < w->size_y; top += AP_STACK_ROWS, patch += AP_STACK_ROWS * p->run_depth) {
    runs.height = w->size_y - top < AP_STACK_ROWS ? w->size_y - top : AP_STACK_ROWS;
    if (w->size_y > AP_STACK_ROWS) ap_conv_list_rows(call, unit, top, runs.height, rows);
    for (int32_t tap = 0, taps; tap < w->size_x; tap += taps) {
      const int32_t x = left + tap * w->dilation_x, offset = x < w->width ? x * w->channels : -1;
      taps = ap_conv_adjoining(w, x, w->size_x - tap);
      gather(&runs, patch + tap * w->channels, offset, taps * w->channels, 1);
    }
  }
}

/* Any ungrouped convolution, a tile at a time. Tiles run on from one row of the band into the next, and a tile's
 * windows are all in scratch, as patches from slot `first_slot` on, before any of its outputs is written.
 * No column counts as inside if it is held or must be gathered in pieces. Held pixels end the stack's scratch. */
AP_WALK int ap_conv_by_patches(const ap_call *call, int32_t first_slot, int32_t slot_bytes, ap_gather *gather,
                               ap_multiply_pixels *multiply) {
  uint32_t own[AP_STACK_SCRATCH_BYTES / 4];
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  int8_t *const scratch = p->on_stack ? (int8_t *)own : call->scratch;
  int8_t *const waiting = (int8_t *)own + AP_STACK_SCRATCH_BYTES - p->held * p->out_channels;
  int8_t *out[AP_MAX_PATCHES];
  const int8_t *in[AP_MAX_PATCHES], *rows[AP_STACK_ROWS];
  const ap_window_runs runs = {rows,         w->size_y, ap_data(call, p->padding), w->stride_x * w->channels,
                               p->run_depth, slot_bytes};
  int32_t filled = 0;
  for (int32_t i = 0; i < p->tile; i++) in[i] = scratch + (first_slot + i) * slot_bytes;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    int8_t *const row = ap_row(call, 1, unit);
    if (w->size_y <= AP_STACK_ROWS) ap_conv_list_rows(call, unit, 0, w->size_y, rows);
    for (int32_t column = 0; column < w->out_width;) {
      const int32_t left = column * w->stride_x - w->pad_x;
      if (column >= p->first_inside && column < p->end_inside) {
        int32_t pixels = p->end_inside - column < p->tile - filled ? p->end_inside - column : p->tile - filled;
        int8_t *next = row + (column - p->held) * p->out_channels;
        gather(&runs, (int8_t *)(uintptr_t)in[filled], left * w->channels, w->size_x * w->channels, pixels);
        column += pixels;
        do out[filled++] = next, next += p->out_channels;
        while (--pixels);
      } else {
        ap_conv_gather_pieces(call, unit, left, rows, (int8_t *)(uintptr_t)in[filled], gather);
        out[filled++] = ap_conv_place(p, row, waiting, column++);
      }
      if (filled == p->tile || (column == w->out_width && (p->held || unit + 1 == call->end))) {
        multiply(call, in, out, filled, scratch);
        filled = 0;
      }
    }
    if (p->held) ap_conv_release(p, row, waiting);
  }
  return 0;
}

/* An ungrouped 1x1 convolution without padding, a tile at a time. Tiles run on from one row into the next. */
AP_WALK int ap_conv_by_pixels(const ap_call *call, ap_multiply_pixels *multiply) {
  uint32_t own[AP_STACK_SCRATCH_BYTES / 4];
  const ap_conv_params *p = call->params;
  void *const scratch = p->on_stack ? own : call->scratch;
  const int32_t in_step = p->window.stride_x * p->window.channels, out_step = p->out_channels;
  const int8_t *in[AP_MAX_TILE];
  int8_t *out[AP_MAX_TILE];
  int32_t filled = 0;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int8_t *in_row = ap_window_row(call, &p->window, unit, 0);
    int8_t *out_row = ap_row(call, 1, unit);
    for (int32_t column = 0; column < p->window.out_width; column++) {
      in[filled] = in_row + column * in_step;
      out[filled++] = out_row + column * out_step;
      if (filled == p->tile) {
        multiply(call, in, out, filled, scratch);
        filled = 0;
      }
    }
  }
  if (filled) multiply(call, in, out, filled, scratch);
  return 0;
}

/* Any convolution, read where it lies: a pixel and a block of `lanes` channels at a time. The weights run by group,
 * block, kernel row and tap, with `run_depth * lanes` to a tap; the bias has `lanes` entries for each block.
 *
 * Without scratch, a unit is an output row. With it, the window covers the input's whole height, a unit is an input
 * row, and the sums wait in scratch for the next call. */
AP_WALK int ap_conv_by_blocks(const ap_call *call, int accumulates, int32_t lanes, ap_dot *dot, ap_finish *finish) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t group_in = w->channels / p->groups, group_out = p->out_channels / p->groups;
  const int32_t tap_bytes = p->run_depth * lanes, row_bytes = w->size_x * tap_bytes;
  const int32_t first_tap = accumulates ? call->first : 0, end_tap = accumulates ? call->end : w->size_y;
  const int32_t first_unit = accumulates ? 0 : call->first, end_unit = accumulates ? 1 : call->end;
  const int taps_adjoin = p->groups == 1 && p->run_depth == w->channels && w->dilation_x == 1;
  ap_sum own[AP_MAX_LANES], waiting[AP_STACK_SCRATCH_BYTES / 4];
  ap_sum *sums = accumulates ? call->scratch : own;
  for (int32_t unit = first_unit; unit < end_unit; unit++) {
    int8_t *out = ap_row(call, 1, unit);
    for (int32_t column = 0, x = -w->pad_x; column < w->out_width; column++, x += w->stride_x) {
      const int8_t *weights = ap_data(call, p->weights);
      const ap_sum *bias = ap_data(call, p->bias);
      int8_t *pixel = ap_conv_place(p, out, (int8_t *)waiting, column);
      const int is_run = taps_adjoin && column >= p->first_inside && column < p->end_inside;
      for (int32_t channel = 0, group = 0, group_end = group_out; channel < p->out_channels; bias += lanes) {
        if (first_tap == 0) {
          for (int32_t lane = 0; lane < lanes; lane++) sums[lane] = bias[lane];
        }
        for (int32_t tap_y = first_tap; tap_y < end_tap; tap_y++) {
          const int8_t *row = ap_window_row(call, w, unit, tap_y);
          for (int32_t tap_x = 0, taps; tap_x < w->size_x; tap_x += taps) {
            const int32_t at = x + tap_x * w->dilation_x;
            taps = is_run ? w->size_x : taps_adjoin ? ap_conv_adjoining(w, at, w->size_x - tap_x) : 1;
            const int8_t *in = ap_conv_pixel(call, row, at) + group * group_in;
            dot(sums, in, weights + tap_y * row_bytes + tap_x * tap_bytes, taps * group_in);
          }
        }
        int32_t count = group_end - channel < lanes ? group_end - channel : lanes;
        if (end_tap == w->size_y) finish(call, sums, channel, count, pixel + channel);
        if (accumulates) sums += lanes;
        weights += w->size_y * row_bytes;
        channel += count;
        if (channel == group_end) group++, group_end += group_out;
      }
    }
    if (p->held) ap_conv_release(p, out, (int8_t *)waiting);
  }
  return 0;
}

/* Lists the input pixels under the taps of a window that starts in column x. */
static inline void ap_conv_list_taps(const ap_window *w, const int8_t *const *rows, const int8_t *padding, int32_t x,
                                     const int8_t **taps) {
  const int8_t *const *const end = rows + w->size_y;
  for (int32_t size_x = w->size_x, tap_x = 0; tap_x < size_x; tap_x++, x += w->dilation_x) {
    const int8_t **tap = taps + tap_x, *const *row = rows;
    if ((uint32_t)x < (uint32_t)w->width) {
      const int32_t at = x * w->channels;
      do *tap = *row ? *row + at : padding, tap += size_x;
      while (++row != end);
    } else {
      do *tap = padding, tap += size_x;
      while (++row != end);
    }
  }
}

/* Any convolution, through a table of the input pixels under its taps, which inside neighbours share. The table is
 * followed by the unit's rows, and both are kept in scratch if they have more than AP_STACK_TAPS entries. Held pixels
 * come last. For a window of one column at the image's side, the rows are the table. */
AP_WALK int ap_conv_by_taps(const ap_call *call, ap_multiply_taps *multiply) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t size_y = w->size_y, count = size_y * w->size_x;
  const int8_t *const padding = ap_data(call, p->padding), *own[AP_STACK_TAPS];
  const int8_t **taps = count + size_y <= AP_STACK_TAPS ? own : call->scratch, **rows = taps + count;
  int8_t *const waiting = (int8_t *)(rows + size_y);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    int8_t *out = ap_row(call, 1, unit);
    ap_conv_list_rows(call, unit, 0, size_y, rows);
    const int is_whole = rows[0] && rows[size_y - 1];
    for (int32_t column = 0, pixels; column < w->out_width; column += pixels) {
      const int32_t left = column * w->stride_x - w->pad_x;
      const int8_t *const *table = rows;
      if (left || count != size_y || !is_whole) ap_conv_list_taps(w, rows, padding, left, taps), table = taps;
      pixels = column >= p->first_inside && column < p->end_inside ? p->end_inside - column : 1;
      if (!is_whole && pixels > p->padded_run) pixels = p->padded_run;
      if (column < p->held && column + pixels > p->held) pixels = p->held - column;
      multiply(call, table, ap_conv_place(p, out, waiting, column), pixels);
    }
    if (p->held) ap_conv_release(p, out, waiting);
  }
  return 0;
}

/* A depthwise convolution with a multiplier of one, whose window covers the input's whole height. A unit is an input
 * row, and the sums wait in scratch for the next call. Weights run by tap, then channel. */
AP_WALK int ap_depthwise_by_input_rows(const ap_call *call, ap_products *products, ap_finish *finish) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t channels = w->channels;
  ap_sum *sums = call->scratch;
  for (int32_t column = 0, x = -w->pad_x; column < w->out_width; column++, x += w->stride_x, sums += channels) {
    const int8_t *weights = (const int8_t *)ap_data(call, p->weights) + call->first * w->size_x * channels;
    if (call->first == 0) ap_copy_bytes(sums, ap_data(call, p->bias), (size_t)channels * sizeof *sums);
    for (int32_t y = call->first; y < call->end; y++) {
      const int8_t *row = ap_row(call, 0, y);
      for (int32_t tap_x = 0; tap_x < w->size_x; tap_x++, weights += channels) {
        products(sums, ap_conv_pixel(call, row, x + tap_x * w->dilation_x), weights, channels);
      }
    }
    if (call->end == w->height) finish(call, sums, 0, channels, (int8_t *)ap_row(call, 1, 0) + column * channels);
  }
  return 0;
}

#endif
