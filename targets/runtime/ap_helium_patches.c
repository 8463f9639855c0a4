#include "ap_helium_patches.h"

static inline int32_t patch_bytes(const ap_conv_params *p) { return (p->window.size_y * p->run_depth + 3) & ~3; }

static inline void gather(const ap_call *call, int32_t slot, int32_t at, const int8_t *from, int32_t count,
                          int32_t pixels, int32_t step) {
  const int32_t slot_bytes = patch_bytes(call->params), moved = (count + 15) & ~15;
  int8_t *to = (int8_t *)call->scratch + slot * slot_bytes + at;
  __asm__ volatile("1: dlstp.8 lr, %3\n"
                   "2: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 2b\n"
                   "add %0, %4\n add %1, %5\n subs %2, #1\n bne 1b"
                   : "+&r"(to), "+&r"(from), "+&r"(pixels)
                   : "r"(count), "r"(slot_bytes - moved), "r"(step - moved)
                   : "lr", "q0", "cc", "memory");
}

static void multiply(const ap_call *call, int8_t *const *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const ap_helium_layer layer = ap_helium_layer_of(call, p->window.size_y * p->run_depth);
  const int8_t *in[AP_MAX_TILE];
  for (int32_t i = 0; i < pixels; i++) in[i] = (const int8_t *)call->scratch + i * patch_bytes(p);
  ap_helium_multiply(&layer, in, out, pixels);
}

int ap_helium_patches(const ap_call *call) { return ap_conv_by_patches(call, gather, multiply); }
