/* Int8 ADD and SUB as (a * slope[0] + b * slope[1] + offset) >> 22, saturated. The compiler chooses this kernel only
 * after it has tried every pair of inputs against TensorFlow Lite's three roundings.
 */
#ifndef AP_ADD_INT8_H
#define AP_ADD_INT8_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  int32_t slope[2], offset;
} ap_add_int8_params;

int ap_add_int8(const ap_call *call);

#endif
