/* A block of a general depthwise layer's channels, in plain C. */
#ifndef AP_LAYER_BLOCK_H
#define AP_LAYER_BLOCK_H

#include "ap_layer_block_scalar.h"

#endif
