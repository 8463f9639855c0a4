/* Int8 convolution with Arm's DSP extension, two pixels at a time, from the stream of `ap_conv_dsp_single.h`.
 *
 * Scratch holds both pixels' inputs widened to 16 bits: 16 bytes for each word of a pixel. Gathered patches follow,
 * the first of them in the last quarter of that space, which widening reaches only after it has read it.
 */
#ifndef AP_CONV_DSP_PAIR_H
#define AP_CONV_DSP_PAIR_H

#include "ap_conv_dsp_single.h"

typedef ap_dsp_params ap_conv_dsp_pixels_params;
typedef ap_dsp_params ap_conv_dsp_patches_params;

int ap_conv_dsp_pixels(const ap_call *call);

/* The tile is two pixels or one. With one, scratch holds just the patch. */
int ap_conv_dsp_patches(const ap_call *call);

#endif
