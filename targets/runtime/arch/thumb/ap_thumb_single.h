/* Int8 convolution and dense layers in Thumb-1, one pixel at a time and read where they lie.
 *
 * A word of weights holds one input's for four channels. It is never taken apart: the word and its three shifts by a
 * byte are each multiplied whole, and a channel's sum is the difference of two such totals, in wrapping arithmetic.
 * The three low bytes are stored with 128 added, which the sum of the inputs takes off again.
 */
#ifndef AP_THUMB_SINGLE_H
#define AP_THUMB_SINGLE_H

#include "ap_thumb.h"

typedef ap_thumb_params ap_conv_thumb_taps_params;

int ap_conv_thumb_taps(const ap_call *call);

/* Every channel of a pixel, from a run for each tap, which starts `job->extra` bytes past it. */
void ap_thumb_single(const ap_thumb_shape *shape, const ap_thumb_job *job, const int8_t *const *taps, int8_t *out);

#endif
