#include "ap_cast.h"

#include "ap_wide.h"

/* A 32-bit processor converts 64 bits in software, so both of these try 32 first. */
static int64_t truncated(float x) {
  if (x > -0x1p31f && x < 0x1p31f) return (int32_t)x;
  return x > -0x1p63f && x < 0x1p63f ? (int64_t)x : 0;
}

static float nearest(int64_t x) { return x == (int32_t)x ? (float)(int32_t)x : (float)x; }

static void cast(const ap_call *call, const void *in, void *out) {
  const ap_cast_params p = *(const ap_cast_params *)call->params;
  for (int32_t i = 0; i < p.count; i++) {
    if (p.in_type == AP_TYPE_FLOAT32) {
      float x = ((const float *)in)[i];
      ap_store_wide(p.out_type, out, i, p.out_type == AP_TYPE_BOOL ? x != 0 : truncated(x));
    } else if (p.out_type == AP_TYPE_FLOAT32) {
      ((float *)out)[i] = nearest(ap_load_wide(p.in_type, in, i));
    } else {
      ap_store_wide(p.out_type, out, i, ap_load_wide(p.in_type, in, i));
    }
  }
}

int ap_cast(const ap_call *call) { return ap_map_rows(call, cast); }
