#include "ap_helium_patches.h"

static inline void copy_runs(int8_t *to, int32_t to_step, const int8_t *from, int32_t from_step, int32_t count,
                             int32_t runs) {
  const int32_t moved = (count + 15) & ~15;
  __asm__ volatile("1: dlstp.8 lr, %3\n"
                   "2: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 2b\n"
                   "add %0, %4\n add %1, %5\n subs %2, #1\n bne 1b"
                   : "+&r"(to), "+&r"(from), "+&r"(runs)
                   : "r"(count), "r"(to_step - moved), "r"(from_step - moved)
                   : "lr", "q0", "cc", "memory");
}

static inline void gather(const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count, int32_t pixels) {
  const int8_t *const *row = runs->rows, *const *const end = row + runs->height, *const zeros = runs->padding;
  const int32_t run_step = runs->run_step, slot_step = runs->slot_step, in_step = runs->in_step;
  if (pixels == 1) {
    do ap_helium_copy(to, ap_conv_run(*row++, offset, zeros), count), to += run_step;
    while (row != end);
    return;
  }
  for (; row != end; row++, to += run_step) {
    copy_runs(to, slot_step, *row ? *row + offset : zeros, *row ? in_step : 0, count, pixels);
  }
}

AP_HOT int ap_helium_patches(const ap_call *call) {
  const ap_conv_params *p = call->params;
  const int32_t slot_bytes = ap_helium_slot_bytes(p->window.size_y * p->run_depth);
  return ap_conv_by_patches(call, 0, slot_bytes, gather, ap_helium_multiply_pixels);
}
