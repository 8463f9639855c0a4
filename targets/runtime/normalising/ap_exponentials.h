/* What SOFTMAX and LOG_SOFTMAX on 8-bit values share: a line's largest value, and its sum of exponentials. */
#ifndef AP_EXPONENTIALS_H
#define AP_EXPONENTIALS_H

#include "ap_runtime.h"

typedef struct {
  ap_constant table; /* uint32_t[256]: exp(-d) in Q31, for each stored distance d from the largest value */
  uint32_t flip;     /* the bits that turn a stored byte into an unsigned one of the same order */
} ap_exponentials;

/* The byte of the largest value. A distance from it is the low byte of a difference, whatever the type's sign. */
uint32_t ap_largest_byte(const uint8_t *in, int32_t depth, uint32_t flip);

/* In Q19. It saturates where TensorFlow Lite's sum would overflow. */
uint32_t ap_sum_exponentials(const uint32_t *table, const uint8_t *in, int32_t depth, uint32_t largest);

#endif
