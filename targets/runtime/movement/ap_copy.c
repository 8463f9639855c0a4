#include "ap_copy.h"

int ap_copy(const ap_call *call) {
  const ap_copy_params *p = call->params;
  ap_copy_bytes(ap_row(call, 1, 0), ap_row(call, 0, 0), p->size_bytes);
  return 0;
}
