/* RESIZE_BILINEAR in floating point, which TensorFlow Lite uses for uint8 too. */
#ifndef AP_RESIZE_REAL_H
#define AP_RESIZE_REAL_H

#include "ap_resize.h"

typedef ap_resize ap_resize_bilinear_float32_params;
typedef ap_resize ap_resize_bilinear_uint8_params;

int ap_resize_bilinear_float32(const ap_call *call);
int ap_resize_bilinear_uint8(const ap_call *call);

#endif
