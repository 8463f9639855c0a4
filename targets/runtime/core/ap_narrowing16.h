/* The second of TFLite's roundings and the clamp, for an int16 output, in few instructions. */
#ifndef AP_NARROWING16_H
#define AP_NARROWING16_H

#include "ap_packed.h"

typedef struct {
  int32_t multiplier;
  int32_t right_shift; /* less one: 0 to 30 */
  int32_t low;
  uint32_t range; /* from there to the highest output */
} ap_narrowing16;

/* Of a value that has been multiplied. */
static inline int16_t ap_narrow16(ap_narrowing16 narrowing, int32_t high) {
  int32_t above = ((((high + (high >> 31)) >> narrowing.right_shift) + 1) >> 1) - narrowing.low;
  if ((uint32_t)above > narrowing.range) above = (int32_t)narrowing.range & ~(above >> 31);
  return (int16_t)(above + narrowing.low);
}

#endif
