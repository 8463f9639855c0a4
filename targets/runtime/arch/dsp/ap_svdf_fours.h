/* A filter's memory, with the DSP extension. It goes four values at a time, the last of which may be the newest. */
#ifndef AP_SVDF_FOURS_H
#define AP_SVDF_FOURS_H

#include "ap_dot_pairs.h"
#include "ap_packed.h"

static inline uint32_t add_pair(uint32_t sum, uint32_t values, uint32_t factors) {
  __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(values), "r"(factors));
  return sum;
}

static inline uint32_t keep_bytes(uint32_t sum, int8_t *memory, uint32_t values, const int8_t *weights) {
  const ap_pairs factors = load_pairs(AP_S8, weights, 0), pairs = load_pairs(AP_S8, &values, 0);
  *(ap_quad *)memory = values;
  return add_pair(add_pair(sum, pairs.even, factors.even), pairs.odd, factors.odd);
}

static inline uint32_t remember_8(int8_t *memory, const int8_t *weights, int32_t count, int8_t newest) {
  uint32_t sum = 0;
  for (int32_t odd = count & 3; odd > 0; odd--) {
    const int8_t value = --count ? memory[1] : newest;
    sum += (uint32_t)(value * *weights++);
    *memory++ = value;
  }
  if (!count) return sum;
  for (const int8_t *last = memory + count - 4; memory != last; memory += 4, weights += 4) {
    sum = keep_bytes(sum, memory, load_four(memory + 1), weights);
  }
  return keep_bytes(sum, memory, load_four(memory) >> 8 | (uint32_t)newest << 24, weights);
}

/* Two pairs, the second of which `high` loads. */
#define AP_KEEP_PAIRS(high)                                                                                   \
  "ldr %[low], [%[memory], #2]\n" high "ldr %[second], [%[weights], #4]\n ldr %[first], [%[weights]], #8\n"   \
  "smlad %[sum], %[low], %[first], %[sum]\n"
#define AP_STORE_PAIRS \
  "smlad %[sum], %[high], %[second], %[sum]\n str %[high], [%[memory], #4]\n str %[low], [%[memory]], #8\n"

/* For a count that is a positive multiple of four. It moves both pointers on to the next filter. */
static inline uint32_t remember_fours(uint32_t sum, int16_t **memory, const int16_t **weights, int32_t count,
                                      int32_t newest) {
  uint32_t low, high, first, second;
  __asm__ volatile("subs %[left], #4\n beq 2f\n"
                   "1:" AP_KEEP_PAIRS("ldr %[high], [%[memory], #6]\n") AP_STORE_PAIRS "subs %[left], #4\n bne 1b\n"
                   "2:" AP_KEEP_PAIRS("ldrh %[high], [%[memory], #6]\n")
                   "pkhbt %[high], %[high], %[newest], lsl #16\n" AP_STORE_PAIRS
                   : [sum] "+&r"(sum), [memory] "+&r"(*memory), [weights] "+&r"(*weights), [left] "+&r"(count),
                     [low] "=&r"(low), [high] "=&r"(high), [first] "=&r"(first), [second] "=&r"(second)
                   : [newest] "r"(newest)
                   : "cc", "memory");
  return sum;
}

static inline uint32_t remember_16(int16_t *memory, const int16_t *weights, int32_t count, int16_t newest) {
  uint32_t sum = 0;
  for (int32_t odd = count & 3; odd > 0; odd--) {
    const int16_t value = --count ? memory[1] : newest;
    sum += (uint32_t)(value * *weights++);
    *memory++ = value;
  }
  return count ? remember_fours(sum, &memory, &weights, count, newest) : sum;
}

#endif
