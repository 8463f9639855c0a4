/* The logistic function and tanh in Q15, for x in steps of 1 / (3 * 4096).
 *
 * Both interpolate one table: uint16_t[256], of 65536 * logistic(i / 24).
 */
#ifndef AP_SIGMOID16_H
#define AP_SIGMOID16_H

#include <stdint.h>

/* 65536 * logistic(x / 24), with `bits` fraction bits in x and in the result, for an x inside the table. */
static inline uint32_t ap_sigmoid_inside(const uint16_t *table, uint32_t x, int bits) {
  const uint16_t *entry = table + (x >> bits);
  return ((uint32_t)entry[0] << bits) + (x & ((1u << bits) - 1)) * (uint32_t)(entry[1] - entry[0]);
}

/* The same for the magnitude of any x, with `beyond` past the table's end. */
static inline uint32_t ap_sigmoid_between(const uint16_t *table, int32_t x, int bits, uint32_t beyond) {
  const uint32_t magnitude = x < 0 ? -(uint32_t)x : (uint32_t)x;
  return magnitude >> bits >= 255 ? beyond : ap_sigmoid_inside(table, magnitude, bits);
}

/* logistic(-x) = 1 - logistic(x), and an inverted value is its negative less one. */
static inline int32_t ap_sigmoid_mirrored(uint32_t upper, int32_t x) {
  return (int32_t)(((upper ^ (uint32_t)(x >> 31)) + 512) >> 10 & 32767);
}

static inline int32_t ap_sigmoid16(const uint16_t *table, int32_t x) {
  return ap_sigmoid_mirrored(ap_sigmoid_between(table, x, 9, UINT32_C(32767) << 10), x);
}

/* Of an int16 in steps of 1 / 4096, which never passes the table's end. */
static inline int32_t ap_gate_sigmoid16(const uint16_t *table, int32_t x) {
  return ap_sigmoid_mirrored(ap_sigmoid_inside(table, 3 * (uint32_t)(x < 0 ? -x : x), 9), x);
}

/* tanh(x) = 2 * logistic(2 * x) - 1 */
static inline int32_t ap_tanh16(const uint16_t *table, int32_t x) {
  const int32_t upper = (int32_t)ap_sigmoid_between(table, x, 8, UINT32_C(65535) << 8) - (1 << 23);
  return ((upper ^ (x >> 31)) + 128) >> 8;
}

#endif
