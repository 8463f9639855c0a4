/* The maxima of BLOCK neighbouring lanes, with the DSP extension. */
#ifndef AP_LANE_MAXIMA_BLOCK_H
#define AP_LANE_MAXIMA_BLOCK_H

enum { BLOCK = 8 };

static inline void max_block(const ap_lanes *lanes, int32_t lane, int32_t low, int8_t *out) {
  uint32_t m0 = (uint8_t)low * 0x01010101u, m1 = m0;
  AP_EACH_PIXEL(*lanes, lane, m0 = ap_larger_bytes(m0, ((const ap_quad *)in)[0]),
                m1 = ap_larger_bytes(m1, ((const ap_quad *)in)[1]));
  ((ap_quad *)out)[0] = m0, ((ap_quad *)out)[1] = m1;
}

#endif
