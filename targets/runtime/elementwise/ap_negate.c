#include "ap_negate.h"

#include "ap_wide.h"

static void negate(const ap_call *call, const void *in, void *out) {
  const ap_negate_params *p = call->params;
  for (int32_t i = 0; i < p->count; i++) {
    int64_t x = ap_load_wide(p->type, in, i);
    ap_store_wide(p->type, out, i, x > 0 && p->keeps_positive ? x : (int64_t)-(uint64_t)x);
  }
}

int ap_negate(const ap_call *call) { return ap_map_rows(call, negate); }
