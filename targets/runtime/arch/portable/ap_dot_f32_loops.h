/* Four rows of float products, without vectors. */
#ifndef AP_DOT_F32_LOOPS_H
#define AP_DOT_F32_LOOPS_H

#include "ap_dot_f32_scalar.h"

#endif
