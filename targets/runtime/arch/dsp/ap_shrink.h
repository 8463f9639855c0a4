/* ap_rescale by a positive scale below a half, in few instructions. */
#ifndef AP_SHRINK_H
#define AP_SHRINK_H

#include "ap_packed.h"

typedef struct {
  int32_t multiplier; /* doubled, less 2^32 */
  int32_t shift;      /* to the right, less one */
} ap_shrink;

static inline int32_t ap_shrunk(int32_t value, ap_shrink by) {
  __asm__("smmlar %0, %0, %1, %0" : "+r"(value) : "r"(by.multiplier));
  return (((value + (value >> 31)) >> by.shift) + 1) >> 1;
}

static inline int32_t ap_saturate_int16(int32_t value) {
  __asm__("ssat %0, #16, %1" : "=r"(value) : "r"(value));
  return value;
}

#endif
