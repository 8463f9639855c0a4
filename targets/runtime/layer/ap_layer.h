/* The general weighted layer: convolutions, transposed and depthwise ones, dense layers and matrix products.
 *
 * This file walks the window, whatever the type. For each output pixel it finds the patch of input under the kernel
 * and hands that to a type's arithmetic (ap_layer_pixel.h). Weights stay in the model's layout, so they may be computed
 * at run time. Pixels are written a tile at a time from left to right, and terms are summed in TFLite's order.
 */
#ifndef AP_LAYER_H
#define AP_LAYER_H

#include "ap_window.h"

/* The scratch starts with room for a pointer to each row under the kernel. Up to so many rows, and so many taps of a
 * depthwise layer, are listed on the stack instead. */
enum { AP_POINTER_BYTES = 8, AP_LAYER_STACK_ROWS = 7, AP_LAYER_STACK_TAPS = 9 };

enum { AP_LAYER_INPUT, AP_LAYER_WEIGHTS, AP_LAYER_BIAS, AP_LAYER_OUTPUT };

enum {
  AP_LAYER_SLIDING,      /* weights [out_channels][size_y][size_x][group_depth] */
  AP_LAYER_TRANSPOSED,   /* the same, but input pixel i spreads over the outputs from i * stride - pad */
  AP_LAYER_ACCUMULATING, /* one output pixel, with a unit for each input row; the scratch carries its sums */
  AP_LAYER_DEPTHWISE,    /* weights [size_y][size_x][out_channels] */
  AP_LAYER_GATHERED      /* as sliding, with one group; each patch is first copied into one run in the scratch */
};

/* How sums are rescaled. The last two are quicker forms of the first two, for right shifts by r of at least 2. */
enum {
  AP_ROUND_TWICE,  /* by ap_rescale */
  AP_ROUND_WIDE,   /* by ap_rescale_wide; the bias is int64 */
  AP_SHRINK_TWICE, /* the multiplier is doubled, less 2^32; the shift is r - 1 */
  AP_SHRINK_ONCE   /* the 15-bit multiplier is in the upper half; the shift is r - 2 */
};

typedef struct {
  int32_t input_zero, weight_zero, output_zero; /* assembly loads these and the limits in this order */
  int32_t low, high;  /* the output's limits, less its zero point */
  int32_t rounding;
  ap_constant scales; /* int32_t[2][out_channels]: multipliers, then shifts */
} ap_layer_quantization;

typedef struct {
  ap_window window;
  int32_t form;
  int32_t out_channels;
  int32_t group_depth, group_filters; /* the input and output channels of a group */
  int32_t filter_size;                /* the weights of an output channel */
  int32_t block_channels;  /* depthwise: how many channels go several at a time, with 32-bit sums */
  int32_t batched_weights; /* each batch entry has its own row of the weights operand */
  int32_t tile;            /* sliding: how many neighbours may share a patch, if their windows lie between the sides */
  int32_t end_inside;      /* the first output column whose window passes the right side */
  ap_layer_quantization quantization;
  float low, high;
} ap_layer_params;

/* The taps of a kernel that lie on the input: `columns` in each of `row_count` rows. Steps count values or taps. */
typedef struct {
  const ap_layer_params *layer;
  const void *weights, *bias;
  const int32_t *scales;
  const void **rows;
  int32_t row_count, columns;
  int32_t offset, column_step; /* of the first pixel in each row, and to the next */
  int32_t pixels, pixel_step;  /* neighbouring outputs with the same taps, and from the inputs of one to the next's */
  int32_t tap, tap_step_x, tap_step_y;
  void *spare;         /* the scratch after the row pointers: for a gathered patch, or a list of taps */
  const void *carried; /* the sums so far, or NULL to start from zero */
  void *carry;         /* where unfinished sums go, or NULL to write the output */
} ap_patch;

/* Where a tap's values and weights are, in bytes from those of the patch's first tap. */
typedef struct {
  int32_t input, weights;
} ap_layer_tap;

/* Lists the taps of a patch, whose weights lie `weight_step` bytes apart, and returns the list's end. */
static inline const ap_layer_tap *ap_layer_list_taps(const ap_patch *patch, int32_t value_bytes, int32_t weight_step,
                                                     ap_layer_tap *tap) {
  const int32_t input_step = patch->column_step * value_bytes;
  for (int32_t row = 0; row < patch->row_count; row++) {
    int32_t input = (int32_t)((const uint8_t *)patch->rows[row] - (const uint8_t *)patch->rows[0]);
    int32_t weights = row * patch->tap_step_y * weight_step;
    for (const ap_layer_tap *end = tap + patch->columns; tap != end; input += input_step, weights += weight_step) {
      *tap++ = (ap_layer_tap){input, weights};
    }
  }
  return tap;
}

typedef void (*ap_layer_pixel)(const ap_patch *patch, void *output);

/* `several` is for patches of more than one pixel. */
int ap_layer_walk(const ap_call *call, int32_t value_bytes, ap_layer_pixel pixel, ap_layer_pixel several);

#endif
