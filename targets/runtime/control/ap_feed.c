#include "ap_feed.h"

int ap_feed(const ap_call *call) {
  const ap_session *session = call->session;
  for (int32_t row = call->first; row < call->end; row++) {
    int status = session->read_row(session->context, (size_t)row, ap_row(call, 0, row));
    if (status) {
      call->detour->stage = ~row;
      return status;
    }
  }
  return 0;
}
