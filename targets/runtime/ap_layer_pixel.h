/* One output pixel of the general layer, for the type of the .c file that includes this. That file first defines:
 *
 *   ap_value, ap_weight, ap_sum   the types of activations, weights and sums
 *   ap_part                       a type that holds a depthwise channel's sum if it is one of `quad_channels`
 *   AP_INPUT_ZERO(layer), AP_WEIGHT_ZERO(layer)
 *   add_dots(layer, sums, input, weights, stride, count)   as in ap_dot.h
 *   finish(patch, sums, channel, count, output)            adds the bias, rescales, and writes output[0 .. count)
 */
#ifndef AP_LAYER_PIXEL_H
#define AP_LAYER_PIXEL_H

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
  const int32_t depth = p->window.channels / p->groups, filters = p->out_channels / p->groups;
  const int32_t filter_size = p->window.size_y * p->window.size_x * depth;
  const int is_one_run = patch->column_step == depth && patch->tap_step_x == 1;
  const int32_t runs = is_one_run ? 1 : patch->columns, count = is_one_run ? patch->columns * depth : depth;
  for (int32_t channel = 0, offset = patch->offset; channel < p->out_channels; offset += depth) {
    const ap_sum start = AP_WEIGHT_ZERO(p) ? zero_point_term(patch, offset, depth) : 0;
    for (int32_t end = channel + filters, lanes; channel < end; channel += lanes) {
      lanes = end - channel >= 4 ? 4 : 1;
      const int32_t stride = lanes == 4 ? filter_size : 0;
      const ap_weight *filter = (const ap_weight *)patch->weights + channel * filter_size;
      ap_sum sums[4] = {start, start, start, start};
      if (patch->carried) {
        for (int32_t lane = 0; lane < lanes; lane++) sums[lane] += ((const ap_sum *)patch->carried)[channel + lane];
      }
      for (int32_t row = 0; row < patch->row_count; row++) {
        const ap_value *input = (const ap_value *)patch->rows[row] + offset;
        const int32_t tap = patch->tap + row * patch->tap_step_y;
        for (int32_t run = 0; run < runs; run++) {
          const ap_weight *weights = filter + (tap + run * patch->tap_step_x) * depth;
          add_dots(p, sums, input + run * patch->column_step, weights, stride, count);
        }
      }
      if (patch->carry) {
        for (int32_t lane = 0; lane < lanes; lane++) ((ap_sum *)patch->carry)[channel + lane] = sums[lane];
      } else {
        finish(patch, sums, channel, lanes, (ap_value *)output + channel);
      }
    }
  }
}

/* Every output channel reads one input channel. */
static void depthwise(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  const int32_t channels = p->out_channels, step = patch->column_step;
  const ap_part input_zero = AP_INPUT_ZERO(p), weight_zero = AP_WEIGHT_ZERO(p);
  const ap_weight *first_tap = (const ap_weight *)patch->weights + patch->tap * channels;
  int32_t channel = 0;
  for (; channel < p->quad_channels; channel += 4) {
    ap_part s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    for (int32_t row = 0; row < patch->row_count; row++) {
      const ap_value *input = (const ap_value *)patch->rows[row] + patch->offset + channel;
      const ap_weight *weights = first_tap + row * patch->tap_step_y * channels + channel;
      for (int32_t left = patch->columns;; input += step, weights += channels) {
        s0 += (input[0] - input_zero) * (weights[0] - weight_zero);
        s1 += (input[1] - input_zero) * (weights[1] - weight_zero);
        s2 += (input[2] - input_zero) * (weights[2] - weight_zero);
        s3 += (input[3] - input_zero) * (weights[3] - weight_zero);
        if (--left == 0) break;
      }
    }
    const ap_sum sums[4] = {s0, s1, s2, s3};
    finish(patch, sums, channel, 4, (ap_value *)output + channel);
  }
  for (const int32_t multiplier = channels / p->window.channels; channel < channels; channel++) {
    ap_sum sum = 0;
    for (int32_t row = 0; row < patch->row_count; row++) {
      const ap_value *input = (const ap_value *)patch->rows[row] + patch->offset + channel / multiplier;
      const ap_weight *weights = first_tap + row * patch->tap_step_y * channels + channel;
      for (int32_t column = 0; column < patch->columns; column++) {
        sum += (input[column * step] - input_zero) * (weights[column * channels] - weight_zero);
      }
    }
    finish(patch, &sum, channel, 1, (ap_value *)output + channel);
  }
}

static int run_layer(const ap_call *call) {
  const ap_layer_params *p = call->params;
  return ap_layer_walk(call, sizeof(ap_value), p->form == AP_LAYER_DEPTHWISE ? depthwise : mix);
}

#endif
