/* One output pixel of the general layer, for the type of the .c file that includes this. That file first defines:
 *
 *   ap_value, ap_weight, ap_sum   the types of activations, weights and sums
 *   ap_part                       a type that holds a depthwise channel's sum if it is one of `quad_channels`
 *   AP_INPUT_ZERO(layer), AP_WEIGHT_ZERO(layer)
 *   AP_DOT(sums, input, weights, shape)          as in ap_dot.h
 *   finish(patch, sums, channel, count, output)  adds the bias, rescales, and writes output[0 .. count)
 */
#ifndef AP_LAYER_PIXEL_H
#define AP_LAYER_PIXEL_H

#include "ap_dot.h"
#include "ap_layer.h"

/* What the weights' zero point adds to each sum of a group: it is left out of the dot products. */
static ap_sum zero_point_term(const ap_patch *patch, int32_t offset, int32_t depth) {
  ap_sum total = 0;
  for (int32_t row = 0; row < patch->row_count; row++) {
    for (int32_t column = 0; column < patch->columns; column++) {
      const ap_value *input = (const ap_value *)patch->rows[row] + offset + column * patch->column_step;
      for (const ap_value *end = input + depth; input != end; input++) total += *input - AP_INPUT_ZERO(patch->layer);
    }
  }
  return total * -AP_WEIGHT_ZERO(patch->layer);
}

/* Every output channel reads all the input channels of its group. */
static void mix(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  const int32_t depth = p->group_depth, is_one_run = patch->column_step == depth && patch->tap_step_x == 1;
  const int32_t runs = is_one_run ? 1 : patch->columns;
  ap_dot_shape shape = {0, is_one_run ? patch->columns * depth : depth, p->filter_size, AP_INPUT_ZERO(p)};
  ap_sum sums[AP_DOT_ROWS];
  for (int32_t channel = 0, offset = patch->offset; channel < p->out_channels; offset += depth) {
    const ap_sum start = AP_WEIGHT_ZERO(p) ? zero_point_term(patch, offset, depth) : 0;
    for (const int32_t end = channel + p->group_filters; channel < end; channel += shape.rows) {
      const ap_weight *filter = (const ap_weight *)patch->weights + channel * shape.stride;
      shape.rows = end - channel < AP_DOT_ROWS ? end - channel : AP_DOT_ROWS;
      for (ap_sum *sum = sums; sum < sums + shape.rows; sum += 4) sum[0] = sum[1] = sum[2] = sum[3] = start;
      if (patch->carried) {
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
        for (int32_t lane = 0; lane < shape.rows; lane++) ((ap_sum *)patch->carry)[channel + lane] = sums[lane];
      } else {
        finish(patch, sums, channel, shape.rows, (ap_value *)output + channel);
      }
    }
  }
}

/* Four neighbouring depthwise channels, whose weights start at `first_tap`. */
static inline void depthwise_quad(const ap_patch *patch, ap_sum sums[4], int32_t offset, const ap_weight *first_tap) {
  const ap_layer_params *p = patch->layer;
  const int32_t channels = p->out_channels, step = patch->column_step;
  const ap_part input_zero = AP_INPUT_ZERO(p), weight_zero = AP_WEIGHT_ZERO(p);
  ap_part s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  for (int32_t row = 0; row < patch->row_count; row++) {
    const ap_value *input = (const ap_value *)patch->rows[row] + offset;
    const ap_weight *weights = first_tap + row * patch->tap_step_y * channels;
    for (int32_t left = patch->columns;; input += step, weights += channels) {
      s0 += (input[0] - input_zero) * (weights[0] - weight_zero);
      s1 += (input[1] - input_zero) * (weights[1] - weight_zero);
      s2 += (input[2] - input_zero) * (weights[2] - weight_zero);
      s3 += (input[3] - input_zero) * (weights[3] - weight_zero);
      if (--left == 0) break;
    }
  }
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

static inline ap_sum depthwise_single(const ap_patch *patch, int32_t offset, const ap_weight *first_tap) {
  const ap_layer_params *p = patch->layer;
  const ap_part input_zero = AP_INPUT_ZERO(p), weight_zero = AP_WEIGHT_ZERO(p);
  ap_sum sum = 0;
  for (int32_t row = 0; row < patch->row_count; row++) {
    const ap_value *input = (const ap_value *)patch->rows[row] + offset;
    const ap_weight *weights = first_tap + row * patch->tap_step_y * p->out_channels;
    for (int32_t column = 0; column < patch->columns; column++) {
      sum += (input[column * patch->column_step] - input_zero) * (weights[column * p->out_channels] - weight_zero);
    }
  }
  return sum;
}

/* Every output channel reads one input channel. */
static void depthwise(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  const ap_weight *first_tap = (const ap_weight *)patch->weights + patch->tap * p->out_channels;
  ap_sum sums[AP_DOT_ROWS];
  for (int32_t first = 0, channel = 0; first < p->out_channels; first = channel) {
    const int32_t end = p->out_channels - first < AP_DOT_ROWS ? p->out_channels : first + AP_DOT_ROWS;
    for (; channel < end && channel < p->quad_channels; channel += 4) {
      depthwise_quad(patch, sums + (channel - first), patch->offset + channel, first_tap + channel);
    }
    for (; channel < end; channel++) {
      sums[channel - first] = depthwise_single(patch, patch->offset + channel / p->group_filters, first_tap + channel);
    }
    finish(patch, sums, first, end - first, (ap_value *)output + first);
  }
}

static int run_layer(const ap_call *call) {
  const ap_layer_params *p = call->params;
  return ap_layer_walk(call, sizeof(ap_value), p->form == AP_LAYER_DEPTHWISE ? depthwise : mix);
}

#endif
