/* Elements whose type is a parameter, for kernels that are too rare to be written once for each type. */
#ifndef AP_ELEMENT_H
#define AP_ELEMENT_H

#include "ap_fixed_point.h"
#include "ap_runtime.h"

enum {
  AP_TYPE_INT8,
  AP_TYPE_UINT8,
  AP_TYPE_INT16,
  AP_TYPE_INT32,
  AP_TYPE_INT64,
  AP_TYPE_UINT16,
  AP_TYPE_UINT32,
  AP_TYPE_FLOAT32,
  AP_TYPE_BOOL
};

/* A quantised input. */
typedef struct {
  int32_t type, zero_point;
} ap_stored;

/* The last step of quantised arithmetic, from a 32-bit value to an output. */
typedef struct {
  int32_t type, zero_point, multiplier, shift, low, high;
} ap_result;

/* Element i of int8, uint8, int16 or int32 data. */
static inline int32_t ap_load(int32_t type, const void *data, int32_t i) {
  if (type == AP_TYPE_INT16) return ((const int16_t *)data)[i];
  if (type == AP_TYPE_INT8) return ((const int8_t *)data)[i];
  return type == AP_TYPE_UINT8 ? ((const uint8_t *)data)[i] : ((const int32_t *)data)[i];
}

static inline void ap_store(int32_t type, void *data, int32_t i, int32_t value) {
  if (type == AP_TYPE_INT16) {
    ((int16_t *)data)[i] = (int16_t)value;
  } else if (type == AP_TYPE_INT32) {
    ((int32_t *)data)[i] = value;
  } else {
    ((uint8_t *)data)[i] = (uint8_t)value;
  }
}

static inline int32_t ap_centred(const ap_stored *stored, const void *data, int32_t i) {
  return (int32_t)((uint32_t)ap_load(stored->type, data, i) - (uint32_t)stored->zero_point);
}

static inline int32_t ap_result_clamp(const ap_result *result, int32_t scaled) {
  return ap_clamp((int32_t)((uint32_t)scaled + (uint32_t)result->zero_point), result->low, result->high);
}

/* For an 8- or 16-bit output. A value that a left shift would overflow saturates. */
static inline void ap_result_store(const ap_result *result, void *data, int32_t i, int32_t value) {
  if (result->shift > 0) value = ap_clamp(value, -(1 << (30 - result->shift)), 1 << (30 - result->shift));
  ap_store(result->type, data, i, ap_result_clamp(result, ap_rescale(value, result->multiplier, result->shift)));
}

/* A NaN stays one. */
static inline float ap_clamp_float(float value, float low, float high) {
  return value < low ? low : value > high ? high : value;
}

#endif
