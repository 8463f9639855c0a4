/* Indices that are computed at run time, and so may hold anything. */
#ifndef AP_INDEX_H
#define AP_INDEX_H

#include "ap_runtime.h"

enum { AP_INDEX_AXES = 8 };

/* Entry n of an int16, int32 or int64 tensor, saturated to 32 bits. */
static inline int32_t ap_index_at(const void *indices, int32_t index_bytes, int32_t n) {
  if (index_bytes == 4) return ((const int32_t *)indices)[n];
  if (index_bytes == 2) return ((const int16_t *)indices)[n];
  int64_t wide = ((const int64_t *)indices)[n];
  return wide < INT32_MIN ? INT32_MIN : wide > INT32_MAX ? INT32_MAX : (int32_t)wide;
}

#endif
