#include "ap_compare.h"

#include "ap_wide.h"

static int32_t order_of(int64_t a, int64_t b) {
  return a < b ? AP_ORDER_LESS : a > b ? AP_ORDER_GREATER : AP_ORDER_EQUAL;
}

static int32_t order_of_floats(float a, float b) {
  return a < b ? AP_ORDER_LESS : a > b ? AP_ORDER_GREATER : a == b ? AP_ORDER_EQUAL : AP_ORDER_UNORDERED;
}

static int compare(const void *params, const void *a, const void *b, const void *unused, void *out) {
  const ap_compare_params *p = params;
  (void)unused;
  for (int32_t i = 0; i < p->walk.count; i++) {
    const int32_t at_a = i * p->walk.input[0].step, at_b = i * p->walk.input[1].step;
    const int32_t order = p->type == AP_TYPE_FLOAT32
                              ? order_of_floats(((const float *)a)[at_a], ((const float *)b)[at_b])
                              : order_of(ap_load_wide(p->type, a, at_a), ap_load_wide(p->type, b, at_b));
    ((uint8_t *)out)[i] = (order & p->accepted) != 0;
  }
  return 0;
}

static int compare_scaled(const void *params, const void *a, const void *b, const void *unused, void *out) {
  const ap_compare_scaled_params *p = params;
  (void)unused;
  for (int32_t i = 0; i < p->walk.count; i++) {
    const int32_t first = ap_addend_at(&p->addend[0], a, i * p->walk.input[0].step);
    const int32_t second = ap_addend_at(&p->addend[1], b, i * p->walk.input[1].step);
    ((uint8_t *)out)[i] = (order_of(first, second) & p->accepted) != 0;
  }
  return 0;
}

int ap_compare(const ap_call *call) { return ap_broadcast_spans(call, compare); }

int ap_compare_scaled(const ap_call *call) { return ap_broadcast_spans(call, compare_scaled); }
