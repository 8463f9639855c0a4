/* An int8 dense layer, or a convolution whose rows are single pixels, with Arm's DSP extension: a pixel and eight
 * channels at a time, from inputs widened once.
 *
 * A block of the stream is the even channels' biases, the weights in the quick form of `ap_conv_dsp_single.h`, and the
 * odd channels' biases. With scales by channel, a multiplier and a divisor for each follow.
 */
#ifndef AP_DENSE_DSP_H
#define AP_DENSE_DSP_H

#include "ap_conv_dsp.h"

enum { AP_DENSE_STACK_BYTES = 324 };

/* The assembly loads these fields in this order. */
typedef struct {
  int32_t multiplier, divisor, output_zero;
  int32_t last_block; /* its first channel */
  int32_t first_word; /* 0 or less: where the loop's turns would start, for the last to end with the input */
} ap_dense_shape;

typedef struct {
  ap_conv_params conv;
  ap_dense_shape shape;
  int32_t is_signed, settles;
} ap_dense_dsp_params;

typedef ap_dense_dsp_params ap_dense_dsp_by_channel_params;

int ap_dense_dsp(const ap_call *call);
int ap_dense_dsp_by_channel(const ap_call *call);

#endif
