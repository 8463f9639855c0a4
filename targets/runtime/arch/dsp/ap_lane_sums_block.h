/* The sums of BLOCK neighbouring lanes, with the DSP extension. */
#ifndef AP_LANE_SUMS_BLOCK_H
#define AP_LANE_SUMS_BLOCK_H

enum { BLOCK = 8 };

/* Adds bytes 0 and 2 of a word to the halves of `even`, and bytes 1 and 3 to those of `odd`. */
static inline void add_quad(uint32_t *even, uint32_t *odd, uint32_t quad) {
  __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8" : "+&r"(*even), "+r"(*odd) : "r"(quad));
}

static inline void add_pairs(int16_t *sums, int starts, uint32_t even, uint32_t odd) {
  ap_quad *pairs = (ap_quad *)sums;
  uint32_t low, high;
  __asm__("pkhbt %0, %2, %3, lsl #16\n pkhtb %1, %3, %2, asr #16" : "=&r"(low), "=r"(high) : "r"(even), "r"(odd));
  if (!starts) {
    __asm__("sadd16 %0, %0, %2\n sadd16 %1, %1, %3" : "+&r"(low), "+r"(high) : "r"(pairs[0]), "r"(pairs[1]));
  }
  pairs[0] = low, pairs[1] = high;
}

static inline void sum_block(const ap_lanes *lanes, int32_t lane, int starts, int16_t *sums) {
  uint32_t even0 = 0, odd0 = 0, even1 = 0, odd1 = 0;
  AP_EACH_PIXEL(*lanes, lane, add_quad(&even0, &odd0, ((const ap_quad *)in)[0]);
                add_quad(&even1, &odd1, ((const ap_quad *)in)[1]));
  add_pairs(sums, starts, even0, odd0);
  add_pairs(sums + 4, starts, even1, odd1);
}

#endif
