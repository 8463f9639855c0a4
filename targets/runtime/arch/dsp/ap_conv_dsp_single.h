/* Int8 convolution and dense layers with Arm's DSP extension, one pixel at a time and without scratch.
 *
 * A word of weights holds two channels' bytes for two inputs. The plain form widens both channels. The quick form
 * widens only the even one and multiplies the word as it is, which sums even + 256 * odd; taking the even channel's sum
 * from that leaves the odd one's, if it fits in 24 bits. Both sums start from the even channel's bias.
 */
#ifndef AP_CONV_DSP_SINGLE_H
#define AP_CONV_DSP_SINGLE_H

#include "ap_conv_dsp.h"

typedef ap_dsp_params ap_conv_dsp_taps_params;

int ap_conv_dsp_taps(const ap_call *call);

/* Every channel of a pixel whose inputs are one run. */
void ap_dsp_single(const ap_call *call, const int8_t *in, int8_t *out);

#endif
