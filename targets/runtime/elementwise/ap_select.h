/* SELECT and SELECT_V2, on elements of any size. */
#ifndef AP_SELECT_H
#define AP_SELECT_H

#include "ap_broadcast.h"

typedef struct {
  ap_broadcast walk;
  int32_t item_bytes;
} ap_select_params;

int ap_select(const ap_call *call);

#endif
