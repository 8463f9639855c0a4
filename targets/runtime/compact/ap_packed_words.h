/* Words of constants, packed without loss. A format knows nothing of the layout of the weights in them. */
#ifndef AP_PACKED_WORDS_H
#define AP_PACKED_WORDS_H

#include "ap_runtime.h"

/* Codes come in 32-bit words, the first in the lowest bits. */
enum {
  AP_HALVES,        /* two float16 */
  AP_STEPS,         /* four floats, each an int8 plus `offset` */
  AP_NIBBLES,       /* eight int8 of four bits: the first four in each byte's lower half */
  AP_SPARSE_BYTES,  /* a bit for each of 32 items, set if it is the next of `values` and not zero */
  AP_SPARSE_HALVES, /* likewise for floats, whose values are float16 */
  AP_SPARSE_WORDS,
  AP_TABLED_BYTES, /* as many indices into `values` as fit, of `bits` each */
  AP_TABLED_WORDS,
  AP_TABLED_ROWS /* bytes, with the next 2^bits `values` as the table for each `offset` of them */
};

typedef struct {
  int32_t format, bits, offset;
  int32_t code_words;
  ap_constant codes, values;
  ap_constant patches; /* words that the format cannot give: (count << 16 | index), then that many; 0 ends them */
} ap_packed_words;

void ap_unpack_words(const ap_call *call, const ap_packed_words *packed, uint32_t *to);

#endif
