/* What SOFTMAX and LOG_SOFTMAX on 8-bit values share: a line's largest value, and its sum of exponentials. */
#ifndef AP_EXPONENTIALS_H
#define AP_EXPONENTIALS_H

#include "ap_runtime.h"

typedef struct {
  ap_constant table; /* int32_t[last + 1]: exp(-d) in Q31 for each stored distance d from the largest value */
  uint32_t last;     /* stands for all greater distances too */
  uint32_t flip;     /* the bits that turn a stored byte into an unsigned one of the same order */
} ap_exponentials;

/* The largest value, flipped. */
uint32_t ap_largest_byte(const ap_exponentials *exp, const uint8_t *in, int32_t depth);

/* In Q19. It saturates where TensorFlow Lite's sum would overflow. */
uint32_t ap_sum_exponentials(const ap_exponentials *exp, const int32_t *table, const uint8_t *in, int32_t depth,
                             uint32_t largest);

static inline int32_t ap_exponential(const int32_t *table, uint32_t last, uint32_t distance) {
  return table[distance < last ? distance : last];
}

#endif
