/* The maxima of BLOCK neighbouring lanes, in plain C. */
#ifndef AP_LANE_MAXIMA_BLOCK_H
#define AP_LANE_MAXIMA_BLOCK_H

enum { BLOCK = 4 };

static inline void max_block(const ap_lanes *lanes, int32_t lane, int32_t low, int8_t *out) {
  int32_t m0 = low, m1 = low, m2 = low, m3 = low;
  AP_EACH_PIXEL(*lanes, lane, m0 = in[0] > m0 ? in[0] : m0, m1 = in[1] > m1 ? in[1] : m1, m2 = in[2] > m2 ? in[2] : m2,
                m3 = in[3] > m3 ? in[3] : m3);
  out[0] = (int8_t)m0, out[1] = (int8_t)m1, out[2] = (int8_t)m2, out[3] = (int8_t)m3;
}

#endif
