#include "ap_arg_extreme.h"

#include "ap_element.h"

typedef struct {
  union {
    int32_t whole;
    float real;
  } value;
  int32_t index;
} candidate;

static candidate best_of(const ap_arg_extreme_params *p, candidate best, const void *in, int32_t at, int32_t index) {
  for (const int32_t end = index + p->walk.slices; index != end; index++, at += p->walk.lanes) {
    if (p->type == AP_TYPE_FLOAT32) {
      float x = ((const float *)in)[at];
      if (!index || (p->finds_least ? x < best.value.real : x > best.value.real)) best.value.real = x, best.index = index;
    } else {
      int32_t x = ap_load(p->type, in, at) ^ -p->finds_least;
      if (!index || x > best.value.whole) best.value.whole = x, best.index = index;
    }
  }
  return best;
}

static void find(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_arg_extreme_params *p = call->params;
  const candidate none = {{0}, 0};
  candidate *carried = call->scratch;
  for (int32_t lane = 0; lane < p->walk.lanes; lane++) {
    const candidate best = best_of(p, part ? carried[lane] : none, in, lane, part * p->walk.slices);
    if (!out) {
      carried[lane] = best;
    } else if (p->walk.out_bytes == 4) {
      ((int32_t *)out)[lane] = best.index;
    } else {
      ((int64_t *)out)[lane] = best.index;
    }
  }
}

int ap_arg_extreme(const ap_call *call) { return ap_reduce_groups(call, find); }
