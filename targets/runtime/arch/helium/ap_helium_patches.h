/* Int8 convolution with Helium, from patches in scratch. A patch is one run. */
#ifndef AP_HELIUM_PATCHES_H
#define AP_HELIUM_PATCHES_H

#include "ap_helium_multiply.h"

typedef ap_conv_params ap_helium_patches_params;

int ap_helium_patches(const ap_call *call);

#endif
