/* The walk of a kernel with one input, whose unit u reads row u and writes row u. */
#ifndef AP_MAP_H
#define AP_MAP_H

#include "ap_runtime.h"

typedef void ap_map_row(const ap_call *call, const void *in, void *out);

int ap_map_rows(const ap_call *call, ap_map_row *row);

#endif
