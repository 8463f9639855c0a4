/* RESIZE_BILINEAR of signed integers, in fixed point. */
#ifndef AP_RESIZE_FIXED_H
#define AP_RESIZE_FIXED_H

#include "ap_resize.h"

typedef ap_resize ap_resize_bilinear_int8_params;
typedef ap_resize ap_resize_bilinear_int16_params;

int ap_resize_bilinear_int8(const ap_call *call);
int ap_resize_bilinear_int16(const ap_call *call);

#endif
