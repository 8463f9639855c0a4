/* The loops of ap_matrix.c, a float at a time. Counts are positive. */
#ifndef AP_MATRIX_SCALAR_H
#define AP_MATRIX_SCALAR_H

#include "ap_element.h"
#include "ap_float_bits.h"

static inline uint32_t larger(uint32_t doubled_peak, float value) {
  const uint32_t doubled = ap_bits_of(value) << 1;
  return doubled > doubled_peak ? doubled : doubled_peak;
}

static inline uint32_t peak_of(const float *values, int32_t count, uint32_t peak) {
  peak <<= 1;
  for (const float *end = values + (count & ~3); values != end; values += 4) {
    peak = larger(larger(larger(larger(peak, values[0]), values[1]), values[2]), values[3]);
  }
  for (count &= 3; count; count--) peak = larger(peak, *values++);
  return peak >> 1;
}

/* Beside 1.5 * 2^23 a float has no fraction, and its low bits are the nearest integer. */
static inline uint16_t nearest(float value) { return (uint16_t)ap_bits_of(value + 12582912.0f); }

static inline void round_run(int16_t *to, const float *from, int32_t count, float inverse_step) {
  uint16_t *bits = (uint16_t *)to;
  for (const float *end = from + (count & ~3); from != end; from += 4, bits += 4) {
    const float a = from[0] * inverse_step, b = from[1] * inverse_step;
    const float c = from[2] * inverse_step, d = from[3] * inverse_step;
    bits[0] = nearest(a), bits[1] = nearest(b), bits[2] = nearest(c), bits[3] = nearest(d);
  }
  for (count &= 3; count; count--) *bits++ = nearest(*from++ * inverse_step);
}

static inline void scale_sums(const ap_matrix *matrix, const uint32_t *sums, int32_t count, const float *scales,
                              float step, const float *starts, float *results) {
  const float low = matrix->low, high = matrix->high;
  const int32_t scale_step = matrix->scale_step;
  for (const uint32_t *end = sums + count; sums != end; scales += scale_step) {
    float value = (float)(int32_t)*sums++ * *scales * step;
    if (starts) value += *starts++;
    *results++ = ap_clamp_float(value, low, high);
  }
}

#endif
