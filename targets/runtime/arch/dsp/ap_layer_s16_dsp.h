/* The general layer on int16 with packed int8 weights and sums that fit 32 bits, with the DSP extension.
 *
 * The weights operand holds all the constants, in blocks of two output channels, or of four if it is depthwise:
 *
 *   int32_t bias[2];  int8_t weights[filter_size / 4][2][4];  int32_t scale[2];
 *   int32_t bias[4];  int8_t weights[taps][4];  int32_t scale[4];
 *
 * The middle two of each four weights have changed places, so that widening pairs them as the inputs lie. A scale has
 * TFLite's 15-bit multiplier in its upper half, and in its lowest byte the right shift that follows SMULWT.
 *
 * The output channels are a multiple of four, and so are the inputs in each run. Every window meets the image.
 */
#ifndef AP_LAYER_S16_DSP_H
#define AP_LAYER_S16_DSP_H

#include "ap_layer.h"

typedef ap_layer_params ap_layer_s16_dsp_params;
int ap_layer_s16_dsp(const ap_call *call);

#endif
