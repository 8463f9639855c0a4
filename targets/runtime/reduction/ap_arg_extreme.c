#include "ap_arg_extreme.h"

#include "ap_element.h"

typedef struct {
  union {
    int32_t whole;
    float real;
  } value;
  int32_t index;
} candidate;

/* A loop for each type and direction, which never falls through. The first of equal values wins. */
#define AP_SCAN(type, best_value, BEATS)                                     \
  for (const type *next = (const type *)in + at;; next += step) {            \
    if (BEATS(*next, best_value)) best_value = *next, best.index = end - left; \
    if (!--left) return best;                                                \
  }
#define AP_SCAN_EITHER(type, best_value)                      \
  if (!index) best_value = ((const type *)in)[at];            \
  if (p->finds_least) AP_SCAN(type, best_value, AP_IS_LESS)   \
  AP_SCAN(type, best_value, AP_IS_MORE)
#define AP_IS_LESS(a, b) ((a) < (b))
#define AP_IS_MORE(a, b) ((a) > (b))

static candidate best_of(const ap_arg_extreme_params *p, candidate best, const void *in, int32_t at, int32_t index) {
  const int32_t step = p->walk.lanes, end = index + p->walk.slices;
  int32_t left = p->walk.slices;
  if (!left) return best;
  switch (p->type) {
    case AP_TYPE_INT8: AP_SCAN_EITHER(int8_t, best.value.whole)
    case AP_TYPE_UINT8: AP_SCAN_EITHER(uint8_t, best.value.whole)
    case AP_TYPE_INT16: AP_SCAN_EITHER(int16_t, best.value.whole)
    case AP_TYPE_FLOAT32: AP_SCAN_EITHER(float, best.value.real)
    default: AP_SCAN_EITHER(int32_t, best.value.whole)
  }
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
