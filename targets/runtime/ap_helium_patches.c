#include "ap_helium_patches.h"

static inline int32_t patch_bytes(const ap_conv_params *p) { return (p->window.size_y * p->run_depth + 3) & ~3; }

static void gather(const ap_call *call, int32_t slot, int32_t at, const int8_t *from, int32_t count) {
  int8_t *to = (int8_t *)call->scratch + slot * patch_bytes(call->params) + at;
  __asm__ volatile("dlstp.8 lr, %2\n1: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 1b"
                   : "+r"(to), "+r"(from)
                   : "r"(count)
                   : "lr", "q0", "memory");
}

static void multiply(const ap_call *call, int8_t *const *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const ap_helium_layer layer = ap_helium_layer_of(call, p->window.size_y * p->run_depth);
  const int8_t *in[AP_MAX_TILE];
  for (int32_t i = 0; i < pixels; i++) in[i] = (const int8_t *)call->scratch + i * patch_bytes(p);
  ap_helium_multiply(&layer, in, out, pixels);
}

int ap_helium_patches(const ap_call *call) { return ap_conv_by_patches(call, gather, multiply); }
