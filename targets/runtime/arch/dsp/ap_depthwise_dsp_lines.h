/* Int8 3x3 depthwise convolution with Arm's DSP extension, one channel along a whole line at a time, so that its
 * weights stay in registers and each input is loaded once for the three outputs that it reaches.
 *
 * A line is an output row, or an output column where input and output are each one piece of memory. Each output channel
 * has a multiplier, a divisor and a bias in the stream, then ten 16-bit values. The first six pair the first and second
 * input line's weights for each position in the window, three are the last line's, and the tenth is the bytes from one
 * input to the next. With a depth multiplier, every input channel's first output comes before any second one.
 */
#ifndef AP_DEPTHWISE_DSP_LINES_H
#define AP_DEPTHWISE_DSP_LINES_H

#include "ap_conv_dsp.h"

enum { AP_LINE_RUN = 12, AP_STRIDED_LINE_RUN = 8 };

typedef struct {
  ap_conv_params conv;
  int32_t by_columns;
  int32_t settles;
  int32_t input_zero;
  int32_t before, after; /* whether a line's first window starts in padding, and its last ends there */
  int32_t inner;         /* its outputs, less one that ends in padding; at least one */
  int32_t in_bytes;      /* from its first input to the one after the last that is loaded */
} ap_depthwise_lines_params;

typedef ap_depthwise_lines_params ap_depthwise_dsp_lines_params;
typedef ap_depthwise_lines_params ap_depthwise_dsp_signed_lines_params;
typedef ap_depthwise_lines_params ap_depthwise_dsp_strided_lines_params;
typedef ap_depthwise_lines_params ap_depthwise_dsp_signed_strided_lines_params;

/* The stride along a line is 1, or 2 if strided. Only the signed kernels round sums below zero exactly. */
int ap_depthwise_dsp_lines(const ap_call *call);
int ap_depthwise_dsp_signed_lines(const ap_call *call);
int ap_depthwise_dsp_strided_lines(const ap_call *call);
int ap_depthwise_dsp_signed_strided_lines(const ap_call *call);

#endif
