/* Runs any other kernel on weights that are packed in flash, a block of output channels at a time.
 *
 * A block's constants are unpacked into the scratch once a call. The scratch then stands in for the image, so the
 * kernel finds them by `ap_data` as ever. With several blocks, each writes a row into the scratch too, from where its
 * channels are copied to their places. All places are offsets into the scratch.
 */
#ifndef AP_UNPACK_H
#define AP_UNPACK_H

#include "ap_packed_words.h"

/* The scratch starts with this much room for the kernel's `ap_call`, and then has its operands. */
enum { AP_INNER_CALL_BYTES = 128 };

/* Constants that are copied as they are. */
typedef struct {
  ap_constant source;
  uint32_t place, size_bytes;
} ap_plain;

typedef struct {
  uint32_t kernel;
  ap_constant params;
  ap_constant operands; /* uint32_t[operand_count]: the place of each, or 0 for the next of the call's own */
  int32_t operand_count;
  ap_packed_words packed;
  ap_plain plain;
  int32_t start_bytes, size_bytes; /* of its channels in a pixel */
} ap_block;

typedef struct {
  ap_constant blocks; /* ap_block[], up to the one that ends a pixel */
  ap_plain shared;
  uint32_t packed_place, scratch_place;
  uint32_t row_place; /* 0 if there is one block, which writes the output itself */
  int32_t span;   /* the kernel's units to each of the call's */
  int32_t output; /* its number among the call's operands */
  int32_t pixels, pixel_bytes; /* of an output row */
} ap_unpack_params;

int ap_unpack(const ap_call *call);

#endif
