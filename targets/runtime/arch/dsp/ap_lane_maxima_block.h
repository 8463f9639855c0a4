/* The maxima of BLOCK neighbouring lanes, with the DSP extension. */
#ifndef AP_LANE_MAXIMA_BLOCK_H
#define AP_LANE_MAXIMA_BLOCK_H

enum { BLOCK = 8 };

static inline uint32_t larger_bytes(uint32_t a, uint32_t b) {
  uint32_t difference;
  __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(a), "=&r"(difference) : "r"(b) : "cc");
  return a;
}

static inline void max_block(const ap_lanes *lanes, int32_t lane, int32_t low, int8_t *out) {
  uint32_t m0 = (uint8_t)low * 0x01010101u, m1 = m0;
  AP_EACH_PIXEL(*lanes, lane, m0 = larger_bytes(m0, ((const ap_quad *)in)[0]),
                m1 = larger_bytes(m1, ((const ap_quad *)in)[1]));
  ((ap_quad *)out)[0] = m0, ((ap_quad *)out)[1] = m1;
}

#endif
