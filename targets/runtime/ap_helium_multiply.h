/* Every channel of some pixels, each from one run of inputs, with Helium. */
#ifndef AP_HELIUM_MULTIPLY_H
#define AP_HELIUM_MULTIPLY_H

#include "ap_helium.h"

/* Takes the pixels in pairs, and finishes one pair before it reads for the next. */
void ap_helium_multiply(const ap_helium_layer *layer, const int8_t *const *in, int8_t *const *out, int32_t pixels);

/* Copies one or more runs of `count` bytes to scratch. */
static inline void ap_helium_copy(int8_t *to, int32_t to_step, const int8_t *from, int32_t from_step, int32_t count,
                                  int32_t runs) {
  const int32_t moved = (count + 15) & ~15;
  __asm__ volatile("1: dlstp.8 lr, %3\n"
                   "2: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 2b\n"
                   "add %0, %4\n add %1, %5\n subs %2, #1\n bne 1b"
                   : "+&r"(to), "+&r"(from), "+&r"(runs)
                   : "r"(count), "r"(to_step - moved), "r"(from_step - moved)
                   : "lr", "q0", "cc", "memory");
}

/* In scratch, each pixel's run starts on a word. */
static inline int32_t ap_helium_slot_bytes(int32_t run_bytes) { return (run_bytes + 3) & ~3; }

#endif
