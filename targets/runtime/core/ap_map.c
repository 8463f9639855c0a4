#include "ap_map.h"

int ap_map_rows(const ap_call *call, ap_map_row *row) {
  for (int32_t unit = call->first; unit < call->end; unit++) row(call, ap_row(call, 0, unit), ap_row(call, 1, unit));
  return 0;
}
