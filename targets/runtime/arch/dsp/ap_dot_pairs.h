/* Reads runs of integers in the form that the DSP extension multiplies. */
#ifndef AP_DOT_PAIRS_H
#define AP_DOT_PAIRS_H

#include "ap_dot_loads.h"

static inline uint32_t load_four(const void *bytes) {
  uint32_t word;
  __builtin_memcpy(&word, bytes, sizeof word);
  return word;
}

/* Four values as two pairs of int16: the first with the third, and the second with the fourth. */
typedef struct {
  uint32_t even, odd;
} ap_pairs;

/* What load_pairs adds to 8-bit values to take their zero point away. */
static inline uint32_t pair_offsets(int32_t zero) { return ((uint32_t)-zero & 0xFFFF) * 0x10001; }

AP_SPECIALISED ap_pairs load_pairs(ap_input_type type, const void *input, uint32_t offsets) {
  ap_pairs pairs = {0, load_four(input)};
  if (type == AP_S16) {
    __asm__("pkhbt %0, %1, %2, lsl #16\n pkhtb %1, %2, %1, asr #16"
            : "=&r"(pairs.even), "+r"(pairs.odd)
            : "r"(load_four(advance(type, input, 2))));
  } else if (type == AP_U8) {
    __asm__("uxtab16 %0, %2, %1\n uxtab16 %1, %2, %1, ror #8" : "=&r"(pairs.even), "+r"(pairs.odd) : "r"(offsets));
  } else {
    __asm__("sxtab16 %0, %2, %1\n sxtab16 %1, %2, %1, ror #8" : "=&r"(pairs.even), "+r"(pairs.odd) : "r"(offsets));
  }
  return pairs;
}

#endif
