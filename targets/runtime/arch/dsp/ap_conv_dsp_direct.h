/* Int8 convolution with Arm's DSP extension, two neighbouring pixels at a time and without scratch. Inputs are read
 * where they lie, and widened again for each block of channels.
 *
 * The blocks are those of `ap_conv_dsp_tile.h`, with the weights by kernel row, tap and channel.
 */
#ifndef AP_CONV_DSP_DIRECT_H
#define AP_CONV_DSP_DIRECT_H

#include "ap_conv_dsp.h"

/* On the stack: two for each tap, then the held pixels. */
enum { AP_DIRECT_WORDS = 72 };

typedef struct {
  ap_conv_params conv;
  int32_t is_signed, settles;
} ap_conv_dsp_direct_params;

/* For input channels that are a multiple of four, and at least four outputs. */
int ap_conv_dsp_direct(const ap_call *call);

#endif
