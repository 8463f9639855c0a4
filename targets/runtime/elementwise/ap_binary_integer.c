#include "ap_binary_integer.h"

#include "ap_operation.h"
#include "ap_wide.h"

static int64_t divided(int32_t operation, int64_t a, int64_t b) {
  const int64_t quotient = b == -1 ? (int64_t)-(uint64_t)a : a / b;
  const int64_t rest = (int64_t)((uint64_t)a - (uint64_t)quotient * (uint64_t)b);
  const int is_above_floor = rest != 0 && (rest < 0) != (b < 0);
  if (operation == AP_OPERATION_FLOOR_MOD) return is_above_floor ? rest + b : rest;
  return quotient - (operation == AP_OPERATION_FLOOR_DIV && is_above_floor);
}

static int combine(const void *params, const void *first, const void *second, const void *unused, void *out) {
  const ap_binary_integer_params *p = params;
  (void)unused;
  for (int32_t i = 0; i < p->walk.count; i++) {
    int64_t a = ap_load_wide(p->type, first, i * p->walk.input[0].step);
    const int64_t b = ap_load_wide(p->type, second, i * p->walk.input[1].step);
    const uint64_t difference = (uint64_t)a - (uint64_t)b;
    switch (p->operation) {
      case AP_OPERATION_ADD: a = (int64_t)((uint64_t)a + (uint64_t)b); break;
      case AP_OPERATION_SUB: a = (int64_t)difference; break;
      case AP_OPERATION_MUL: a = (int64_t)((uint64_t)a * (uint64_t)b); break;
      case AP_OPERATION_SQUARED_DIFFERENCE: a = (int64_t)(difference * difference); break;
      case AP_OPERATION_MAXIMUM: a = a > b ? a : b; break;
      case AP_OPERATION_MINIMUM: a = a < b ? a : b; break;
      default:
        if (b == 0) return AP_DIVISION_BY_ZERO;
        a = divided(p->operation, a, b);
    }
    ap_store_wide(p->type, out, i, a);
    if (!p->has_low) continue;
    a = ap_load_wide(p->type, out, i);
    ap_store_wide(p->type, out, i, a < p->low ? p->low : p->has_high && a > p->high ? p->high : a);
  }
  return 0;
}

int ap_binary_integer(const ap_call *call) { return ap_broadcast_spans(call, combine); }
