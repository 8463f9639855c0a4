/* REAL, IMAG and COMPLEX_ABS. A complex number is two floats, the real one first. */
#ifndef AP_COMPLEX_PART_H
#define AP_COMPLEX_PART_H

#include "ap_map.h"

enum { AP_PART_REAL, AP_PART_IMAG, AP_PART_COMPLEX_ABS };

typedef struct {
  int32_t count; /* in a row */
  int32_t part;
} ap_complex_part_params;

int ap_complex_part(const ap_call *call);

#endif
