/* The small steps of which the fastest int8 layers with Arm's DSP extension are made. */
#ifndef AP_DSP_STEPS_H
#define AP_DSP_STEPS_H

#include "ap_conv_dsp.h"
#include "ap_packed.h"

/* Without optimisation, each inlined copy would keep its own locals on the stack. */
#if defined(__OPTIMIZE__)
#define AP_STEP static inline __attribute__((always_inline))
#else
#define AP_STEP static inline
#endif

/* Two 16-bit values. Scratch is declared as bytes. */
typedef uint32_t ap_halves __attribute__((may_alias));

/* Bytes 0 and 2, widened. */
AP_STEP uint32_t ap_dsp_even(uint32_t four) {
  __asm__("sxtb16 %0, %1" : "=r"(four) : "r"(four));
  return four;
}

/* Bytes 1 and 3, widened. */
AP_STEP uint32_t ap_dsp_odd(uint32_t four) {
  __asm__("sxtb16 %0, %1, ror #8" : "=r"(four) : "r"(four));
  return four;
}

/* After AP_SCALE, and AP_AWAY where sums below zero survive: a rounding shift right by r, which adds the zero point.
 * The divisor is -2^(32 - r), so r is at least 1. */
#define AP_DIVIDE(sum, divisor, zero) "smmlsr " sum ", " sum ", " divisor ", " zero "\n"
#define AP_SATURATE(sum) "ssat " sum ", #8, " sum "\n"

/* Eight sums leave r0 to r3, r6 and r7, whose loads are the short ones, to operands and pointers. */
#define AP_EACH_SUM(DO) DO("r4") DO("r5") DO("r8") DO("r9") DO("r10") DO("r11") DO("r12") DO("lr")

/* The address of a label in Thumb code, `count` times `bytes` further on. It takes r0. */
#define AP_ENTRY_AT(to, label, count, bytes) \
  "adr.w " to ", " label " + 1\n movs r0, #" bytes "\n mla " to ", " count ", r0, " to "\n"

#endif
