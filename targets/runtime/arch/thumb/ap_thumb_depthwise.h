/* Int8 depthwise convolution in Thumb-1, with a multiplier of one.
 * A word of weights holds a tap's for four channels. */
#ifndef AP_THUMB_DEPTHWISE_H
#define AP_THUMB_DEPTHWISE_H

#include "ap_thumb.h"

typedef ap_thumb_params ap_depthwise_thumb_params;

int ap_depthwise_thumb(const ap_call *call);

#endif
