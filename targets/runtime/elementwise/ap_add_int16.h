/* Int16 ADD and SUB whose last multiplier is below a half. The input with the larger scale reaches the shared one by a
 * power of two, exactly, and only the other is rescaled.
 */
#ifndef AP_ADD_INT16_H
#define AP_ADD_INT16_H

#include "ap_broadcast.h"
#include "ap_narrowing16.h"

typedef struct {
  ap_broadcast walk;
  int32_t rescaled;                /* which input */
  int32_t multiplier, right_shift; /* its own, for its value times 2^15 */
  int32_t sign, slope;             /* twice its sign, and twice the other's factor */
  ap_narrowing16 narrowing;
} ap_add_int16_params;

int ap_add_int16(const ap_call *call);

#endif
