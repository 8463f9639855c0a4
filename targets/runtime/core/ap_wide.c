#include "ap_wide.h"

int64_t ap_load_wide(int32_t type, const void *data, int32_t i) {
  switch (type) {
    case AP_TYPE_INT8: return ((const int8_t *)data)[i];
    case AP_TYPE_UINT8: return ((const uint8_t *)data)[i];
    case AP_TYPE_INT16: return ((const int16_t *)data)[i];
    case AP_TYPE_UINT16: return ((const uint16_t *)data)[i];
    case AP_TYPE_INT32: return ((const int32_t *)data)[i];
    case AP_TYPE_UINT32: return ((const uint32_t *)data)[i];
    case AP_TYPE_INT64: return ((const int64_t *)data)[i];
    default: return ((const uint8_t *)data)[i] != 0;
  }
}

void ap_store_wide(int32_t type, void *data, int32_t i, int64_t value) {
  switch (type) {
    case AP_TYPE_INT8:
    case AP_TYPE_UINT8: ((uint8_t *)data)[i] = (uint8_t)value; break;
    case AP_TYPE_INT16:
    case AP_TYPE_UINT16: ((uint16_t *)data)[i] = (uint16_t)value; break;
    case AP_TYPE_INT32:
    case AP_TYPE_UINT32: ((uint32_t *)data)[i] = (uint32_t)value; break;
    case AP_TYPE_INT64: ((int64_t *)data)[i] = value; break;
    default: ((uint8_t *)data)[i] = value != 0;
  }
}
