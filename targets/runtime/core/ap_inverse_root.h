/* The inverse square root in fixed point, by five Newton steps in Q28. */
#ifndef AP_INVERSE_ROOT_H
#define AP_INVERSE_ROOT_H

#include <stdint.h>

/* 1 / sqrt(value) as a multiplier and a shift of 0 or less. A value below 1 counts as 1. */
int32_t ap_inverse_root(int32_t value, int32_t *shift);

#endif
