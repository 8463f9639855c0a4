#include "ap_matrix.h"

#include "ap_dot.h"
#include "ap_float_bits.h"

uint32_t ap_peak(const float *values, int32_t count, uint32_t peak) {
  const float *end = values + count;
  peak <<= 1;
  if (count & 1) {
    const uint32_t first = ap_bits_of(*values++) << 1;
    peak = first > peak ? first : peak;
  }
  for (; values != end; values += 2) {
    const uint32_t even = ap_bits_of(values[0]) << 1, odd = ap_bits_of(values[1]) << 1;
    peak = even > peak ? even : peak;
    peak = odd > peak ? odd : peak;
  }
  return peak >> 1;
}

float ap_choose_step(ap_rounded *vector, uint32_t peak, float levels) {
  vector->step = ap_float_of(peak) / levels;
  return levels / ap_float_of(peak);
}

/* Beside 1.5 * 2^23 a float has no fraction, and its low bits are the nearest integer. */
static inline uint16_t nearest(float value) { return (uint16_t)ap_bits_of(value + 12582912.0f); }

void ap_round_run(int16_t *to, const float *from, int32_t count, float inverse_step) {
  uint16_t *bits = (uint16_t *)to;
  for (const float *end = from + (count & ~3); from != end; from += 4, bits += 4) {
    const float a = from[0] * inverse_step, b = from[1] * inverse_step;
    const float c = from[2] * inverse_step, d = from[3] * inverse_step;
    bits[0] = nearest(a), bits[1] = nearest(b), bits[2] = nearest(c), bits[3] = nearest(d);
  }
  for (count &= 3; count; count--) *bits++ = nearest(*from++ * inverse_step);
}

void ap_round_vector(ap_rounded *vector, const float *from, float levels) {
  const float inverse_step = ap_choose_step(vector, ap_peak(from, vector->count, AP_LEAST_PEAK), levels);
  ap_round_run(vector->values, from, vector->count, inverse_step);
}

void ap_add_product(const ap_call *call, const ap_matrix *matrix, const ap_rounded *vector, const float *starts,
                    float *results) {
  const int8_t *weights = (const int8_t *)ap_data(call, matrix->weights) + vector->offset;
  const float *scales = ap_data(call, matrix->scales), step = vector->step, low = matrix->low, high = matrix->high;
  const int32_t scale_step = matrix->scale_step;
  ap_dot_shape shape = {0, vector->count, matrix->stride, 0};
  for (int32_t done = 0; done < matrix->rows; done += shape.rows) {
    uint32_t sums[AP_DOT_ROWS];
    shape.rows = matrix->rows - done < AP_DOT_ROWS ? matrix->rows - done : AP_DOT_ROWS;
    for (uint32_t *sum = sums; sum < sums + shape.rows; sum += 4) sum[0] = sum[1] = sum[2] = sum[3] = 0;
    ap_dot_s16(sums, vector->values, weights + done * shape.stride, &shape);
    for (const uint32_t *sum = sums; sum != sums + shape.rows; scales += scale_step) {
      float value = (float)(int32_t)*sum++ * *scales * step;
      if (starts) value += *starts++;
      *results++ = value < low ? low : value > high ? high : value;
    }
  }
}
