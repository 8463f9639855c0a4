/* Int8 ADD, SUB and SQUARED_DIFFERENCE, for scales that fit no plane.
 *
 * The input with the larger scale reaches the shared one by a power of two, exactly. The other goes through a table,
 * which also holds both zero points.
 */
#ifndef AP_ADD_TABLED_H
#define AP_ADD_TABLED_H

#include "ap_broadcast.h"
#include "ap_narrowing.h"

typedef struct {
  ap_broadcast walk;
  int32_t tabled;    /* which input */
  ap_constant terms; /* int32_t[256], by its byte */
  int32_t slope;     /* of the other */
  int32_t squares;
  ap_narrowing narrowing;
} ap_add_tabled_params;

int ap_add_tabled(const ap_call *call);

#endif
