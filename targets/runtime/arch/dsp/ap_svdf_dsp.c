#include "ap_svdf_dsp.h"

#include "ap_apart.h"
#include "ap_svdf_fours.h"

/* Each loop is apart, so that it has registers enough for its constants. */

AP_APART void weigh_8(const ap_svdf_dsp_params *p, int8_t *state, const int8_t *weights, const int16_t *feature,
                      uint32_t *sums, const uint32_t *end) {
  const int32_t count = p->layer.memory, zero = p->state_zero;
  for (; sums != end; state += count, weights += count) {
    *sums++ = remember_8(state, weights, count, (int8_t)(ap_saturate_int8(*feature++) + zero));
  }
}

AP_APART void weigh_16(const ap_svdf_dsp_params *p, int16_t *state, const int16_t *weights, const int16_t *feature,
                       uint32_t *sums, const uint32_t *end) {
  const int32_t count = p->layer.memory, zero = p->state_zero;
  if (count % 4 == 0 && !zero) {
    do *sums++ = remember_fours(0, &state, &weights, count, *feature++);
    while (sums != end);
  }
  for (; sums != end; state += count, weights += count) {
    *sums++ = remember_16(state, weights, count, (int16_t)(*feature++ + zero));
  }
}

int ap_svdf_dsp(const ap_call *call) {
  const ap_svdf_dsp_params *p = call->params;
  const void *weights = ap_data(call, p->layer.time_weights);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_row_inputs input = ap_row_inputs_of(ap_row(call, AP_SVDF_INPUT, unit), p->layer.depth);
    const uint32_t *bias = ap_data(call, p->layer.bias);
    int8_t *output = ap_row(call, AP_SVDF_OUTPUT, unit);
    void *state = ap_row(call, AP_SVDF_STATE, unit);
    uint32_t total = 0;
    for (int32_t first = 0, left = p->layer.rank; first < p->layer.filters; first += AP_SCALED_ROWS) {
      const int32_t count = p->layer.filters - first < AP_SCALED_ROWS ? p->layer.filters - first : AP_SCALED_ROWS;
      const int32_t at = first * p->layer.memory;
      uint32_t sums[AP_SCALED_ROWS];
      ap_row_values features;
      ap_clear_rows(&features, count);
      ap_add_scaled_rows(call, &p->features, &input, first, count, &features);
      if (p->state_bytes == 1) {
        weigh_8(p, (int8_t *)state + at, (const int8_t *)weights + at, features.values, sums, sums + count);
      } else {
        weigh_16(p, (int16_t *)state + at, (const int16_t *)weights + at, features.values, sums, sums + count);
      }
      const ap_shrink scale = p->output_scale;
      const int32_t rank = p->layer.rank, zero = p->output_zero;
      for (const uint32_t *sum = sums; sum != sums + count; sum++) {
        total += *sum;
        if (--left > 0) continue;
        *output++ = ap_saturate_int8(ap_shrunk((int32_t)(total + *bias++), scale) + zero);
        total = 0, left = rank;
      }
    }
  }
  return 0;
}
