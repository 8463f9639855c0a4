/* The loops that round a vector of floats, and that scale its sums. */
#ifndef AP_MATRIX_LOOPS_H
#define AP_MATRIX_LOOPS_H

#include "ap_matrix_scalar.h"

#endif
