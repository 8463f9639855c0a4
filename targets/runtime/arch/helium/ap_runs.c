#include "ap_runs.h"

#include "ap_runs_each.h"

#include <arm_mve.h>
#define AP_MOVE_VECTOR(to, from, size_bytes) vstrbq_u8(to, vldrbq_u8(from))

void ap_copy_runs(uint8_t *to, const uint8_t *from, const ap_loop *loop, int32_t run_bytes, int32_t advance) {
  const int32_t source_stride = loop->source_stride, target_stride = loop->target_stride;
  int32_t left = loop->times;
  if (run_bytes > AP_BLOCK_BYTES) AP_EACH_LONG_RUN(AP_MOVE_VECTOR)
  if (run_bytes > 1) {
    const mve_pred16_t lanes = vctp8q((uint32_t)run_bytes);
    AP_EACH_RUN(vstrbq_p_u8(to, vldrbq_z_u8(from, lanes), lanes));
  }
  AP_EACH_RUN(*to = *from);
}
