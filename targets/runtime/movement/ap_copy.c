#include "ap_copy.h"

int ap_copy(const ap_call *call) {
  const ap_copy_params *p = call->params;
  for (int32_t y = call->first; y < call->end; y++) {
    ap_copy_bytes(ap_row(call, 1, y), ap_row(call, 0, y), p->size_bytes);
  }
  return 0;
}
