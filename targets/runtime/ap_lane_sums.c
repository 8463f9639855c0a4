#include "ap_lane_sums.h"

#include "ap_packed.h"

#if AP_CPU_CORTEX_M55

void ap_sum_lanes(const ap_lanes *lanes, int32_t count, int starts, int16_t *sums) {
  __asm__ volatile(AP_LANES_LOOP(16, 8, "vldrh.u16 q0, [%[sums]]\n vmul.i16 q0, q0, %[kept]\n",
                                 "vldrb.s16 q1, [r0]\n vadd.i16 q0, q0, q1\n", "vstrh.16 q0, [%[sums]], #16\n")
                   : [sums] "+&r"(sums)
                   : [lanes] "r"(lanes), [count] "r"(count), [kept] "r"(!starts)
                   : AP_LANES_CLOBBERS);
}

#else

#if AP_CPU_CORTEX_M4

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

#else

enum { BLOCK = 4 };

static inline void sum_block(const ap_lanes *lanes, int32_t lane, int starts, int16_t *sums) {
  int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  if (!starts) s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  AP_EACH_PIXEL(*lanes, lane, s0 += in[0], s1 += in[1], s2 += in[2], s3 += in[3]);
  sums[0] = (int16_t)s0, sums[1] = (int16_t)s1, sums[2] = (int16_t)s2, sums[3] = (int16_t)s3;
}

#endif

void ap_sum_lanes(const ap_lanes *lanes, int32_t count, int starts, int16_t *sums) {
  const ap_lanes own = *lanes;
  int32_t lane = 0;
  for (; lane + BLOCK <= count; lane += BLOCK) sum_block(&own, lane, starts, sums + lane);
  for (; lane < count; lane++) {
    int32_t sum = starts ? 0 : sums[lane];
    AP_EACH_PIXEL(own, lane, sum += *in);
    sums[lane] = (int16_t)sum;
  }
}

#endif
