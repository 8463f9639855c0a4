#include "ap_append.h"

#include "ap_runs.h"

int ap_append(const ap_call *call) {
  const ap_append_params *p = call->params;
  uint8_t *line = ap_row(call, 1, 0);
  if (p->new_bytes >= AP_BLOCK_BYTES && p->kept_bytes > 0) {
    ap_copy_run(line, line + p->new_bytes, p->kept_bytes);
  } else {
    ap_copy_bytes(line, line + p->new_bytes, (size_t)p->kept_bytes);
  }
  ap_copy_run(line + p->kept_bytes, ap_row(call, 0, 0), p->new_bytes);
  return 0;
}
