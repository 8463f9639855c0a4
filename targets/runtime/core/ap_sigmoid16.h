/* The logistic function and tanh in Q15, for x in steps of 1 / (3 * 4096).
 *
 * Both interpolate one table: uint16_t[256], of 65536 * logistic(i / 24).
 */
#ifndef AP_SIGMOID16_H
#define AP_SIGMOID16_H

#include <stdint.h>

/* 65536 * logistic(x / 24), with `bits` fraction bits in x and in the result; `beyond` past the table's end. */
static inline uint32_t ap_sigmoid_between(const uint16_t *table, int32_t x, int bits, uint32_t beyond) {
  const uint32_t magnitude = x < 0 ? -(uint32_t)x : (uint32_t)x, i = magnitude >> bits;
  if (i >= 255) return beyond;
  return ((uint32_t)table[i] << bits) + (magnitude & ((1u << bits) - 1)) * (uint32_t)(table[i + 1] - table[i]);
}

static inline int32_t ap_sigmoid16(const uint16_t *table, int32_t x) {
  const int32_t upper = (int32_t)ap_sigmoid_between(table, x, 9, UINT32_C(32767) << 10);
  return (x >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10;
}

/* tanh(x) = 2 * logistic(2 * x) - 1 */
static inline int32_t ap_tanh16(const uint16_t *table, int32_t x) {
  const int32_t upper = (int32_t)ap_sigmoid_between(table, x, 8, UINT32_C(65535) << 8) - (1 << 23);
  return (x >= 0 ? upper + 128 : 127 - upper) >> 8;
}

#endif
