/* Four rows of float products. The DSP extension has nothing for them. */
#ifndef AP_DOT_F32_LOOPS_H
#define AP_DOT_F32_LOOPS_H

#include "ap_dot_f32_fpu.h"

#endif
