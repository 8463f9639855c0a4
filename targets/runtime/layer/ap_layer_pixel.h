/* One output pixel of the general layer, for the type of the .c file that includes this. That file first defines:
 *
 *   ap_value, ap_weight, ap_sum   the types of activations, weights and sums
 *   ap_part                       a type that holds a depthwise channel's sum if it is one of `block_channels`
 *   AP_INPUT_ZERO(layer), AP_WEIGHT_ZERO(layer)
 *   AP_INPUT_TYPE                 if the sums have 32 bits: the activations' ap_input_type
 *   AP_DOT(sums, input, weights, shape)          as in ap_dot.h
 *   AP_TILE, AP_TILE_ROWS, dot_tile(sums, input, weights, shape, patch)
 *                                                if it takes several pixels at once, with AP_TILE_ROWS sums to each
 *   finish(patch, sums, channel, count, output)  adds the bias, rescales, and writes output[0 .. count)
 */
#ifndef AP_LAYER_PIXEL_H
#define AP_LAYER_PIXEL_H

#include "ap_dot.h"
#include "ap_dot_loads.h"
#include "ap_layer.h"

/* The channels that are summed at once: fewer without optimisation, where frames are largest. */
#if defined(__OPTIMIZE__)
enum { AP_CHUNK = sizeof(ap_sum) == 8 ? AP_DOT_WIDE_ROWS : AP_DOT_ROWS };
#else
enum { AP_CHUNK = sizeof(ap_sum) == 8 ? 4 : 8 };
#endif

/* What the weights' zero point adds to each sum of a group: it is left out of the dot products. */
AP_HOT static ap_sum zero_point_term(const ap_patch *patch, int32_t offset, int32_t depth) {
  ap_sum total = 0;
  for (int32_t row = 0; row < patch->row_count; row++) {
    for (int32_t column = 0; column < patch->columns; column++) {
      const ap_value *input = (const ap_value *)patch->rows[row] + offset + column * patch->column_step;
      AP_SCALAR_LOOP
      for (const ap_value *end = input + depth; input != end; input++) total += *input - AP_INPUT_ZERO(patch->layer);
    }
  }
  return total * -AP_WEIGHT_ZERO(patch->layer);
}

/* Every output channel reads all the input channels of its group. */
AP_HOT static void mix(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  const int32_t depth = p->group_depth, is_one_run = patch->column_step == depth && patch->tap_step_x == 1;
  const int32_t runs = is_one_run ? 1 : patch->columns;
  ap_dot_shape shape = {0, is_one_run ? patch->columns * depth : depth, p->filter_size, AP_INPUT_ZERO(p)};
  ap_sum sums[AP_CHUNK];
  for (int32_t channel = 0, offset = patch->offset; channel < p->out_channels; offset += depth) {
    const ap_sum start = AP_WEIGHT_ZERO(p) ? zero_point_term(patch, offset, depth) : 0;
    for (const int32_t end = channel + p->group_filters; channel < end; channel += shape.rows) {
      const ap_weight *filter = (const ap_weight *)patch->weights + channel * shape.stride;
      shape.rows = end - channel < AP_CHUNK ? end - channel : AP_CHUNK;
      AP_SCALAR_LOOP
      for (ap_sum *sum = sums; sum < sums + shape.rows; sum += 4) sum[0] = sum[1] = sum[2] = sum[3] = start;
      if (patch->carried) {
        AP_SCALAR_LOOP
        for (int32_t lane = 0; lane < shape.rows; lane++) sums[lane] += ((const ap_sum *)patch->carried)[channel + lane];
      }
      for (int32_t row = 0; row < patch->row_count; row++) {
        const ap_value *input = (const ap_value *)patch->rows[row] + offset;
        const int32_t tap = patch->tap + row * patch->tap_step_y;
        for (int32_t run = 0; run < runs; run++) {
          AP_DOT(sums, input + run * patch->column_step, filter + (tap + run * patch->tap_step_x) * depth, &shape);
        }
      }
      if (patch->carry) {
        AP_SCALAR_LOOP
        for (int32_t lane = 0; lane < shape.rows; lane++) ((ap_sum *)patch->carry)[channel + lane] = sums[lane];
      } else {
        finish(patch, sums, channel, shape.rows, (ap_value *)output + channel);
      }
    }
  }
}

#if defined(AP_TILE)
/* The same for neighbouring pixels, which share each load of a weight. */
AP_HOT static void mix_tile(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  const int32_t depth = p->group_depth, runs = patch->column_step == depth ? 1 : patch->columns;
  ap_dot_shape shape = {0, patch->columns / runs * depth, p->filter_size, 0};
  ap_sum sums[AP_TILE * AP_TILE_ROWS];
  for (int32_t channel = 0, offset = patch->offset; channel < p->out_channels; offset += depth) {
    for (const int32_t end = channel + p->group_filters; channel < end; channel += shape.rows) {
      const ap_weight *filter = (const ap_weight *)patch->weights + channel * shape.stride + patch->tap * depth;
      shape.rows = end - channel < AP_TILE_ROWS ? end - channel : AP_TILE_ROWS;
      for (volatile ap_sum *sum = sums; sum < sums + patch->pixels * AP_TILE_ROWS; sum += 4) {
        sum[0] = 0, sum[1] = 0, sum[2] = 0, sum[3] = 0;
      }
      for (int32_t row = 0; row < patch->row_count; row++, filter += patch->tap_step_y * depth) {
        const ap_value *input = (const ap_value *)patch->rows[row] + offset;
        for (int32_t run = 0; run < runs; run++) {
          dot_tile(sums, input + run * patch->column_step, filter + run * depth, &shape, patch);
        }
      }
      for (int32_t pixel = 0; pixel < patch->pixels; pixel++) {
        ap_value *first = (ap_value *)output + pixel * p->out_channels + channel;
        finish(patch, sums + pixel * AP_TILE_ROWS, channel, shape.rows, first);
      }
    }
  }
}
#else
#define mix_tile NULL
#endif

static inline const void *shifted(const void *start, int32_t bytes) { return (const uint8_t *)start + bytes; }

/* A block of neighbouring channels, from at least one tap. Only a vector's may have fewer than AP_BLOCK_CHANNELS. */
#if defined(AP_INPUT_TYPE)
#include "ap_layer_block.h"
#else
#include "ap_layer_block_scalar.h"
#endif

static inline ap_sum depthwise_single(const ap_layer_params *p, const ap_value *input, const ap_weight *weights,
                                      const ap_layer_tap *tap, const ap_layer_tap *end) {
  const ap_part input_zero = AP_INPUT_ZERO(p), weight_zero = AP_WEIGHT_ZERO(p);
  ap_sum sum = 0;
  for (; tap != end; tap++) {
    const ap_value *x = shifted(input, tap->input);
    const ap_weight *w = shifted(weights, tap->weights);
    sum += (*x - input_zero) * (*w - weight_zero);
  }
  return sum;
}

/* Every output channel reads one input channel. */
AP_HOT static void depthwise(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  ap_layer_tap own[AP_LAYER_STACK_TAPS], *const taps = p->filter_size <= AP_LAYER_STACK_TAPS ? own : patch->spare;
  const ap_layer_tap *taps_end =
      ap_layer_list_taps(patch, sizeof(ap_value), p->out_channels * (int32_t)sizeof(ap_weight), taps);
  const ap_value *input = taps == taps_end ? NULL : (const ap_value *)patch->rows[0] + patch->offset;
  const ap_weight *weights = (const ap_weight *)patch->weights + patch->tap * p->out_channels;
  for (int32_t first = 0; first < p->out_channels; first += AP_CHUNK) {
    const int32_t end = p->out_channels - first < AP_CHUNK ? p->out_channels : first + AP_CHUNK;
    const int32_t blocks_end = end < p->block_channels ? end : p->block_channels;
    ap_sum sums[AP_CHUNK], *sum = sums;
    int32_t channel = first;
    for (; input && channel < blocks_end; channel += AP_BLOCK_CHANNELS, sum += AP_BLOCK_CHANNELS) {
      depthwise_block(input + channel, weights + channel, taps, taps_end, p, blocks_end - channel, sum);
    }
    for (; channel < end; channel++) {
      *sum++ = input ? depthwise_single(p, input + channel / p->group_filters, weights + channel, taps, taps_end) : 0;
    }
    finish(patch, sums, first, end - first, (ap_value *)output + first);
  }
}

AP_INLINED int run_layer(const ap_call *call) {
  const ap_layer_params *p = call->params;
  return ap_layer_walk(call, sizeof(ap_value), p->form == AP_LAYER_DEPTHWISE ? depthwise : mix, mix_tile);
}

#endif
