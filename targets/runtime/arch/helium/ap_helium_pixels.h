/* Int8 pointwise convolution and dense layers with Helium. */
#ifndef AP_HELIUM_PIXELS_H
#define AP_HELIUM_PIXELS_H

#include "ap_helium_multiply.h"

typedef ap_conv_params ap_helium_pixels_params;
typedef ap_conv_params ap_helium_copied_pixels_params;

int ap_helium_pixels(const ap_call *call);

/* Copies each pair of pixels to scratch first, so that their outputs may replace them. */
int ap_helium_copied_pixels(const ap_call *call);

#endif
