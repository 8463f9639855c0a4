#include "ap_embedding.h"

int ap_embedding(const ap_call *call) {
  const ap_embedding_params *p = call->params;
  const int8_t *table = ap_row(call, 0, 0);
  const void *indices = ap_row(call, 1, 0);
  const float *scales = ap_data(call, p->scales);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int32_t row = ap_index_at(indices, p->index_bytes, unit);
    if (row < 0 || row >= p->rows) return AP_BAD_INDEX;
    const int8_t *in = table + row * p->columns;
    const float scale = scales[row * p->scale_stride];
    float *out = ap_row(call, 2, unit);
    for (int32_t column = 0; column < p->columns; column++) out[column] = (float)in[column] * scale;
  }
  return 0;
}
