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

/* A step of two pixels: two inputs of each are in r0 and r1, and their weights in r2 and r3. The sums are r4, r5, r8
 * and r9, then r10, r11, r12 and lr. It adds to the registers that it is given, so that the first step can start from
 * two biases. r6 walks the inputs, and r7 a block whose weights start 8 bytes in. Loads that update no base can
 * overlap. */
#define AP_STEP_LOADS(at) \
  "ldr r0, [r6, #" at "]\n ldr r1, [r6, #" at " + 4]\n ldr r2, [r7, #" at " + 8]\n ldr r3, [r7, #" at " + 12]\n"
#define AP_BOTH(w, first, second, from_first, from_second) \
  "smlad " second ", r1, " w ", " from_second "\n"         \
  "smlad " first ", r0, " w ", " from_first "\n"
#define AP_STEP_PRODUCTS(a0, a1, a2, a3, b0, b1, b2, b3)               \
  AP_BOTH("r2", "r5", "r11", a1, b1) AP_BOTH("r3", "r9", "lr", a3, b3) \
  "sxtb16 r2, r2\n sxtb16 r3, r3\n"                                    \
  AP_BOTH("r2", "r4", "r10", a0, b0) AP_BOTH("r3", "r8", "r12", a2, b2)

/* Widens a word of each pixel, in r4 and r5, into two such steps' inputs at r0. */
#define AP_WIDEN_WORDS                                                              \
  "sxtb16 r6, r4, ror #8\n sxtb16 r7, r5, ror #8\n sxtb16 r4, r4\n sxtb16 r5, r5\n" \
  "stm r0!, {r4-r7}\n"

/* Gives the odd channels their own sums, and their biases from r0 and r1. */
#define AP_PAIR_PARTS(PART) \
  PART("r4", "r5", "r0") PART("r8", "r9", "r1") PART("r10", "r11", "r0") PART("r12", "lr", "r1")

/* From the sums of two pixels, each with four channels in the quick form, to outputs. The block's weights end 8 bytes
 * above r7. The flags must say "higher" just if the layer is signed; AP_PAIR_AWAY then runs, from out of the way. */
#define AP_SCALE_BOTH(first, second, by) AP_SCALE(first, by) AP_SCALE(second, by)
#define AP_DIVIDE_BOTH(first, second, by) AP_DIVIDE(first, by, "r7") AP_DIVIDE(second, by, "r7")
#define AP_PAIR_OUTPUTS(zero_slot)                                                                      \
  "ldr r0, [r7, #8]\n ldr r1, [r7, #12]\n ldr r2, [r7, #16]\n ldr r3, [r7, #20]\n ldr r6, [r7, #24]\n"  \
  AP_PAIR_PARTS(AP_PART_QUICK)                                                                          \
  AP_SCALE_BOTH("r4", "r10", "r2") AP_SCALE_BOTH("r5", "r11", "r3") AP_SCALE_BOTH("r8", "r12", "r6")    \
  "ldr r0, [r7, #28]\n ldr r1, [r7, #32]\n ldr r2, [r7, #36]\n ldr r3, [r7, #40]\n ldr r6, [r7, #44]\n" \
  "ldr r7, " zero_slot "\n"                                                                             \
  AP_SCALE_BOTH("r9", "lr", "r0")                                                                       \
  "bhi 6f\n"                                                                                            \
  "5:\n"                                                                                                \
  AP_DIVIDE_BOTH("r4", "r10", "r1") AP_DIVIDE_BOTH("r5", "r11", "r2")                                   \
  AP_DIVIDE_BOTH("r8", "r12", "r3") AP_DIVIDE_BOTH("r9", "lr", "r6")                                    \
  AP_EACH_SUM(AP_SATURATE)
#define AP_PAIR_AWAY "6:\n" AP_EACH_SUM(AP_AWAY) "b 5b\n"
#define AP_STORE_PAIR                                                              \
  "strb r4, [r1]\n strb r5, [r1, #1]\n strb r8, [r1, #2]\n strb r9, [r1, #3]\n"    \
  "strb r10, [r2]\n strb r11, [r2, #1]\n strb r12, [r2, #2]\n strb lr, [r2, #3]\n"

/* The address of a label in Thumb code, `count` times `bytes` further on. It takes r0. */
#define AP_ENTRY_AT(to, label, count, bytes) \
  "adr.w " to ", " label " + 1\n movs r0, #" bytes "\n mla " to ", " count ", r0, " to "\n"

#endif
