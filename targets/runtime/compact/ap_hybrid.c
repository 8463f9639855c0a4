#include "ap_hybrid.h"

enum { AP_HYBRID_INPUT, AP_HYBRID_OUTPUT };

static void accumulate(const ap_call *call, const ap_hybrid_params *p, const float *bias) {
  float *sums = call->scratch;
  ap_rounded vector = {(int16_t *)(sums + p->matrix.rows), p->window.channels, 0, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    vector.offset = unit * vector.count;
    ap_round_vector(&vector, ap_row(call, AP_HYBRID_INPUT, unit), p->levels);
    ap_add_product(call, &p->matrix, &vector, unit ? sums : bias, sums);
  }
  if (call->end != p->window.height) return;
  float *output = ap_row(call, AP_HYBRID_OUTPUT, 0);
  for (const float *sum = sums; sum != sums + p->matrix.rows; sum++) {
    *output++ = *sum < p->low ? p->low : *sum > p->high ? p->high : *sum;
  }
}

/* Rounds the `columns` under a strip, from column `left`, into `values` as [column][kernel row][channel]. */
static void round_strip(const ap_hybrid_params *p, const float *const *rows, int32_t left, int32_t columns,
                        int16_t *values, ap_rounded *vector) {
  const ap_window *w = &p->window;
  const int32_t channels = w->channels, across = w->size_y * channels, step = w->dilation_x * channels;
  int32_t first = 0, end = columns;
  while (first < end && left + first * w->dilation_x < 0) first++;
  while (first < end && left + (end - 1) * w->dilation_x >= w->width) end--;
  const int32_t run = w->dilation_x == 1 ? end - first : 1;
  int is_padded = end - first < columns;
  uint32_t peak = AP_LEAST_PEAK;
  for (int32_t row = 0; row < w->size_y; row++) {
    is_padded |= !rows[row];
    for (int32_t column = first; rows[row] && column < end; column += run) {
      peak = ap_peak(rows[row] + (left * channels + column * step), run * channels, peak);
    }
  }
  if (is_padded) ap_fill_bytes(values, 0, (size_t)(columns * across) * sizeof *values);
  const float inverse_step = ap_choose_step(vector, peak, p->levels);
  for (int32_t row = 0; row < w->size_y; row++, values += channels) {
    for (int32_t column = first; rows[row] && column < end; column++) {
      ap_round_run(values + column * across, rows[row] + (left * channels + column * step), channels, inverse_step);
    }
  }
}

/* The scratch starts with a pointer to each row under the kernel. */
static void slide(const ap_call *call, const ap_hybrid_params *p, const float *bias) {
  const ap_window *w = &p->window;
  const float **rows = call->scratch;
  int16_t *values = (void *)((uint8_t *)call->scratch + w->size_y * AP_HYBRID_POINTER_BYTES);
  ap_rounded vector = {values, p->matrix.stride, 0, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    for (int32_t row = 0; row < w->size_y; row++) rows[row] = ap_window_row(call, w, unit, row);
    if (p->batch_stride) vector.offset = unit / w->out_height * p->batch_stride;
    float *output = ap_row(call, AP_HYBRID_OUTPUT, unit);
    for (int32_t x = 0; x < w->out_width; x += p->strip) {
      const int32_t pixels = w->out_width - x < p->strip ? w->out_width - x : p->strip;
      if (p->is_pointwise) {
        ap_round_vector(&vector, rows[0] + x * w->stride_x * w->channels, p->levels);
      } else {
        round_strip(p, rows, x * w->stride_x - w->pad_x, (pixels - 1) * w->stride_x + w->size_x, values, &vector);
      }
      for (int32_t pixel = 0; pixel < pixels; pixel++, output += p->matrix.rows) {
        vector.values = values + pixel * w->stride_x * w->size_y * w->channels;
        ap_add_product(call, &p->matrix, &vector, bias, output);
      }
    }
  }
}

int ap_hybrid(const ap_call *call) {
  const ap_hybrid_params *p = call->params;
  const float *bias = p->bias ? ap_data(call, p->bias) : NULL;
  if (p->accumulates) {
    accumulate(call, p, bias);
  } else {
    slide(call, p, bias);
  }
  return 0;
}
