/* EMBEDDING_LOOKUP from an int8 table to floats. The operands are the table, the indices and the output. */
#ifndef AP_EMBEDDING_H
#define AP_EMBEDDING_H

#include "ap_index.h"

typedef struct {
  int32_t rows, columns, index_bytes;
  ap_constant scales;   /* float[] */
  int32_t scale_stride; /* 1 if each row has its own, else 0 */
} ap_embedding_params;

int ap_embedding(const ap_call *call);

#endif
