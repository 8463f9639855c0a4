/* Int8 convolution with Arm's DSP extension, a tile of many pixels at a time, so that a weight is read from flash once
 * for the tile and an input is widened once for each output row.
 *
 * The two halves of a tile are its lanes, and a pixel of each makes a pair. A strip is a run of pairs in which neither
 * lane leaves its row. Its inputs are widened by column, then kernel row, then channel, with the lanes' words in turn,
 * so every pair's window is one run, which it shares with its neighbours.
 *
 * Scratch holds a block of constants, a table of pairs, and the strips. A block is the even channels' biases, the
 * weights in the quick form of `ap_conv_dsp_single.h`, the odd channels' biases, four multipliers and four divisors.
 */
#ifndef AP_CONV_DSP_TILE_H
#define AP_CONV_DSP_TILE_H

#include "ap_conv_dsp.h"

enum { AP_NARROW_STACK_BYTES = 176 };

typedef struct {
  ap_conv_params conv;
  int32_t is_signed, settles;
  int32_t steps;        /* pairs of inputs in a window; at least two */
  int32_t column_steps; /* and in one of its columns */
  int32_t spacing;      /* input columns from one widened column to the next */
  int32_t advance;      /* widened columns from one pixel to the next */
  int32_t longest;      /* pairs in a strip */
  int32_t copy_bytes;   /* room for a block in scratch, or 0 if it is read where it lies */
} ap_conv_dsp_tile_params;

typedef ap_conv_dsp_tile_params ap_conv_dsp_narrow_tile_params;

/* For at least four input channels. */
int ap_conv_dsp_tile(const ap_call *call);

/* For fewer. A column is filled out to an even count with anything, against weights of zero. */
int ap_conv_dsp_narrow_tile(const ap_call *call);

#endif
