/* Every channel of some pixels, each from one run of inputs, with Helium. */
#ifndef AP_HELIUM_MULTIPLY_H
#define AP_HELIUM_MULTIPLY_H

#include "ap_helium.h"

/* Takes the pixels in pairs, and finishes one pair before it reads for the next. */
void ap_helium_multiply(const ap_helium_layer *layer, const int8_t *const *in, int8_t *const *out, int32_t pixels);

#endif
