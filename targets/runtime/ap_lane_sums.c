#include "ap_lane_sums.h"

#include "ap_packed.h"

#if AP_CPU_CORTEX_M55

void ap_sum_lanes(int16_t *sums, int starts, const int8_t *in, int32_t lanes, int32_t slices, int32_t stride) {
  const int8_t *at;
  int32_t left;
  __asm__ volatile(
      "dlstp.16 lr, %[lanes]\n"
      "1: vldrh.u16 q0, [%[sums]]\n"
      "vmul.i16 q0, q0, %[kept]\n"
      "mov %[at], %[in]\n"
      "mov %[left], %[slices]\n"
      "2: vldrb.s16 q1, [%[at]]\n"
      "add %[at], %[at], %[stride]\n"
      "vadd.i16 q0, q0, q1\n"
      "subs %[left], %[left], #1\n"
      "bne 2b\n"
      "add %[in], %[in], #8\n"
      "vstrh.16 q0, [%[sums]], #16\n"
      "letp lr, 1b"
      : [sums] "+&r"(sums), [in] "+&r"(in), [at] "=&l"(at), [left] "=&r"(left)
      : [lanes] "r"(lanes), [slices] "r"(slices), [stride] "r"(stride), [kept] "r"(!starts)
      : "lr", "q0", "q1", "cc", "memory");
}

#else

#if AP_CPU_CORTEX_M4

/* Adds bytes 0 and 2 of a word to the halves of `even`, and bytes 1 and 3 to those of `odd`. */
static inline void add_quad(uint32_t *even, uint32_t *odd, uint32_t quad) {
  __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8" : "+&r"(*even), "+r"(*odd) : "r"(quad));
}

static inline void add_pairs(int16_t *sums, int starts, uint32_t even, uint32_t odd) {
  uint32_t low, high;
  __asm__("pkhbt %0, %2, %3, lsl #16\n pkhtb %1, %3, %2, asr #16" : "=&r"(low), "=r"(high) : "r"(even), "r"(odd));
  ap_quad *pairs = (ap_quad *)sums;
  if (!starts) __asm__("sadd16 %0, %0, %2\n sadd16 %1, %1, %3" : "+&r"(low), "+r"(high) : "r"(pairs[0]), "r"(pairs[1]));
  pairs[0] = low, pairs[1] = high;
}

enum { BLOCK = 8 };

static inline void sum_block(int16_t *sums, int starts, const int8_t *in, int32_t span, int32_t stride) {
  uint32_t even0 = 0, odd0 = 0, even1 = 0, odd1 = 0;
  do {
    span -= stride;
    add_quad(&even0, &odd0, *(const ap_quad *)(in + span));
    add_quad(&even1, &odd1, *(const ap_quad *)(in + 4 + span));
  } while (span);
  add_pairs(sums, starts, even0, odd0);
  add_pairs(sums + 4, starts, even1, odd1);
}

#else

enum { BLOCK = 4 };

static inline void sum_block(int16_t *sums, int starts, const int8_t *in, int32_t span, int32_t stride) {
  int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  if (!starts) s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
  do {
    const int8_t *slice = in + (span -= stride);
    s0 += slice[0], s1 += slice[1], s2 += slice[2], s3 += slice[3];
  } while (span);
  sums[0] = (int16_t)s0, sums[1] = (int16_t)s1, sums[2] = (int16_t)s2, sums[3] = (int16_t)s3;
}

#endif

void ap_sum_lanes(int16_t *sums, int starts, const int8_t *in, int32_t lanes, int32_t slices, int32_t stride) {
  const int32_t span = slices * stride;
  for (; lanes >= BLOCK; lanes -= BLOCK, in += BLOCK, sums += BLOCK) sum_block(sums, starts, in, span, stride);
  for (; lanes > 0; lanes--, in++, sums++) {
    int32_t sum = starts ? 0 : *sums, at = span;
    do sum += in[at -= stride];
    while (at);
    *sums = (int16_t)sum;
  }
}

#endif
