/* Every channel of some pixels, each from one run of inputs, with Helium. */
#ifndef AP_HELIUM_MULTIPLY_H
#define AP_HELIUM_MULTIPLY_H

#include "ap_helium.h"

/* Takes the pixels in pairs, and finishes one pair before it reads for the next. */
typedef void ap_helium_loops(const ap_helium_layer *layer, const int8_t *const *in, int8_t *const *out, int32_t pixels);

ap_helium_loops ap_helium_multiply_any, ap_helium_multiply_rectified;

static inline ap_helium_loops *ap_helium_loops_of(const ap_conv_params *p) {
  return p->scale_step ? ap_helium_multiply_any : ap_helium_multiply_rectified;
}

static inline void ap_helium_multiply_pixels(const ap_call *call, const int8_t *const *in, int8_t *const *out,
                                             int32_t pixels, void *scratch) {
  const ap_conv_params *p = call->params;
  const ap_helium_layer layer = ap_helium_layer_of(call, p->window.size_y * p->run_depth);
  (void)scratch;
  ap_helium_loops_of(p)(&layer, in, out, pixels);
}

static inline void ap_helium_copy(int8_t *to, const int8_t *from, int32_t count) {
  __asm__ volatile("dlstp.8 lr, %2\n 1: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 1b"
                   : "+&r"(to), "+&r"(from)
                   : "r"(count)
                   : "lr", "q0", "memory");
}

/* In scratch, each pixel's run starts on a word. */
static inline int32_t ap_helium_slot_bytes(int32_t run_bytes) { return (run_bytes + 3) & ~3; }

#endif
