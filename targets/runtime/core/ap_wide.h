/* Integers and booleans of any type, by way of 64 bits. */
#ifndef AP_WIDE_H
#define AP_WIDE_H

#include "ap_element.h"

int64_t ap_load_wide(int32_t type, const void *data, int32_t i);

/* Keeps the low bits; a boolean is true for all but 0. */
void ap_store_wide(int32_t type, void *data, int32_t i, int64_t value);

#endif
