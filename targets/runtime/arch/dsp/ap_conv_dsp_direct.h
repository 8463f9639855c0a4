/* Int8 convolution with Arm's DSP extension, two neighbouring pixels at a time and without scratch. Inputs are read
 * where they lie, and widened again for each block of channels.
 *
 * The blocks are those of `ap_conv_dsp_tile.h`, with the weights by kernel row, tap and channel. Where the input
 * channels are no multiple of four, a kernel row is filled out to `run_depth` with weights of zero. No column counts as
 * inside if that passes the row's end, and the windows of the others are first copied to the stack.
 */
#ifndef AP_CONV_DSP_DIRECT_H
#define AP_CONV_DSP_DIRECT_H

#include "ap_conv_dsp.h"

/* On the stack: two for each tap, or two for each kernel row and both copies; then the held pixels. */
enum { AP_DIRECT_WORDS = 72 };

typedef struct {
  ap_conv_params conv;
  int32_t is_signed, settles;
} ap_conv_dsp_direct_params;

/* For at least four output channels. */
int ap_conv_dsp_direct(const ap_call *call);

#endif
