/* The sums of BLOCK neighbouring lanes, in plain C. */
#ifndef AP_LANE_SUMS_BLOCK_H
#define AP_LANE_SUMS_BLOCK_H

enum { BLOCK = 4 };

static inline void sum_block(const ap_lanes *lanes, int32_t lane, int starts, int16_t *sums) {
  int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  if (!starts) s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  AP_EACH_PIXEL(*lanes, lane, s0 += in[0], s1 += in[1], s2 += in[2], s3 += in[3]);
  sums[0] = (int16_t)s0, sums[1] = (int16_t)s1, sums[2] = (int16_t)s2, sums[3] = (int16_t)s3;
}

#endif
