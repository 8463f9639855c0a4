#include "ap_append.h"

int ap_append(const ap_call *call) {
  const ap_append_params *p = call->params;
  uint8_t *line = ap_row(call, 1, 0);
  ap_copy_bytes(line, line + p->new_bytes, p->kept_bytes);
  ap_copy_bytes(line + p->kept_bytes, ap_row(call, 0, 0), p->new_bytes);
  return 0;
}
