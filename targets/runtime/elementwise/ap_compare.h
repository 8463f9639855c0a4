/* The six comparisons. Each is the set of orders that make it true. */
#ifndef AP_COMPARE_H
#define AP_COMPARE_H

#include "ap_addend.h"
#include "ap_broadcast.h"

enum { AP_ORDER_LESS = 1, AP_ORDER_EQUAL = 2, AP_ORDER_GREATER = 4, AP_ORDER_UNORDERED = 8 };

typedef struct {
  ap_broadcast walk;
  int32_t type, accepted;
} ap_compare_params;

typedef struct {
  ap_broadcast walk;
  ap_addend addend[2];
  int32_t accepted;
} ap_compare_scaled_params;

int ap_compare(const ap_call *call);

/* Brings quantised inputs to one scale first. */
int ap_compare_scaled(const ap_call *call);

#endif
