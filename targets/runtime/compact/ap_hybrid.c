#include "ap_hybrid.h"

enum { AP_HYBRID_INPUT, AP_HYBRID_OUTPUT, AP_HYBRID_POINTER_BYTES = 8 };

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

/* The window whose first tap is at column `left`. Taps that lie side by side are one run. */
static void round_window(const ap_hybrid_params *p, const float *const *rows, int32_t left, ap_rounded *vector) {
  const ap_window *w = &p->window;
  int32_t first = 0, end = w->size_x;
  while (first < end && left + first * w->dilation_x < 0) first++;
  while (first < end && left + (end - 1) * w->dilation_x >= w->width) end--;
  const int32_t taps = w->dilation_x == 1 ? end - first : 1, count = taps * w->channels;
  int is_padded = end - first < w->size_x;
  uint32_t peak = AP_LEAST_PEAK;
  for (int32_t row = 0; row < w->size_y; row++) {
    is_padded |= !rows[row];
    for (int32_t tap = first; rows[row] && tap < end; tap += taps) {
      peak = ap_peak(rows[row] + (left + tap * w->dilation_x) * w->channels, count, peak);
    }
  }
  if (is_padded) ap_fill_bytes(vector->values, 0, (size_t)vector->count * sizeof(int16_t));
  const float inverse_step = ap_choose_step(vector, peak, p->levels);
  for (int32_t row = 0; row < w->size_y; row++) {
    for (int32_t tap = first; rows[row] && tap < end; tap += taps) {
      int16_t *to = vector->values + (row * w->size_x + tap) * w->channels;
      ap_round_run(to, rows[row] + (left + tap * w->dilation_x) * w->channels, count, inverse_step);
    }
  }
}

/* The scratch starts with a pointer to each row under the kernel. */
static void slide(const ap_call *call, const ap_hybrid_params *p, const float *bias) {
  const ap_window *w = &p->window;
  const float **rows = call->scratch;
  void *values = (uint8_t *)call->scratch + w->size_y * AP_HYBRID_POINTER_BYTES;
  ap_rounded vector = {values, p->matrix.stride, 0, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    for (int32_t row = 0; row < w->size_y; row++) rows[row] = ap_window_row(call, w, unit, row);
    if (p->batch_stride) vector.offset = unit / w->out_height * p->batch_stride;
    float *output = ap_row(call, AP_HYBRID_OUTPUT, unit);
    for (int32_t x = 0; x < w->out_width; x++, output += p->matrix.rows) {
      round_window(p, rows, x * w->stride_x - w->pad_x, &vector);
      ap_add_product(call, &p->matrix, &vector, bias, output);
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
