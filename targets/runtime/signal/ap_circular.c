#include "ap_circular.h"

int ap_circular(const ap_call *call) {
  const ap_circular_params *p = call->params;
  uint8_t *slots = ap_row(call, 1, 0);
  int32_t *cycles = ap_row(call, 2, 0);
  ap_copy_bytes(slots, slots + p->new_bytes, p->kept_bytes);
  ap_copy_bytes(slots + p->kept_bytes, ap_row(call, 0, 0), p->new_bytes);
  if (++*cycles < p->cycles_max) return AP_NOT_READY;
  *cycles = 0;
  return 0;
}
