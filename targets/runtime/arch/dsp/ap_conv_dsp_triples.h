/* Int8 convolution by the tiles of `ap_conv_dsp_tile.h` in three lanes, with three products to a long multiplication.
 *
 * With B = 2^21, a step holds one input of three pixels as x0 + x1 B and x1 + x2 B, and two channels' weights are w0 +
 * w1 B. Their 64-bit sums of products are y00 + (y01 + y10) B + y11 B^2 and y10 + (y11 + y20) B + y21 B^2, by pixel and
 * channel. These give all six sums exactly, if the compiler has proved each to be within 2^20 - 2^12 of zero.
 *
 * A block of the stream has the four channels' weights for each input, then for each two channels their biases,
 * multipliers and divisors. Its weights are spaced out into scratch.
 */
#ifndef AP_CONV_DSP_TRIPLES_H
#define AP_CONV_DSP_TRIPLES_H

#include "ap_conv_dsp_tile.h"

typedef ap_conv_dsp_tile_params ap_conv_dsp_triples_params;
typedef ap_conv_dsp_tile_params ap_conv_dsp_signed_triples_params;

int ap_conv_dsp_triples(const ap_call *call);
int ap_conv_dsp_signed_triples(const ap_call *call);

#endif
