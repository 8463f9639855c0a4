/* The innermost steps of the loops in `thumb`, in Thumb-2. Loads in a row overlap, until one updates its base. */
#ifndef AP_THUMB_STEPS_H
#define AP_THUMB_STEPS_H

#define AP_PAIR_START ""
#define AP_PAIR_STEP                                                                   \
  "ldm r6!, {r0, r1}\n"                                                                \
  "ldrsb lr, [r7, #3]\n ldrsb r4, [r7, #2]\n ldrsb r3, [r7, #1]\n ldrsb r2, [r7], #4\n" \
  "muls r4, r0, r4\n mla r4, lr, r1, r4\n add r9, r4\n"                                \
  "asrs r4, r4, #16\n adc r10, r10, r4\n"                                              \
  "muls r2, r0, r2\n mla r2, r3, r1, r2\n add r8, r2\n"                                \
  "asrs r2, r2, #16\n adcs r5, r2\n"
#define AP_PAIR_STEP_BYTES "44"

#define AP_TAP_START ""
#define AP_TAP_STEP                                                                        \
  "ldm r6!, {r0}\n"                                                                        \
  "add r0, r4\n"                                                                           \
  "ldrsb r1, [r7, #3]\n ldrsb r2, [r7, #2]\n ldrsb r3, [r0, #3]\n ldrsb r5, [r0, #2]\n"    \
  "mla r11, r1, r3, r11\n mla r10, r2, r5, r10\n"                                          \
  "ldrsb r3, [r0, #1]\n ldrsb r5, [r0, #0]\n ldrsb r1, [r7, #1]\n ldrsb r2, [r7], #4\n"    \
  "mla r9, r1, r3, r9\n mla r8, r2, r5, r8\n"
#define AP_TAP_STEP_BYTES "52"

#endif
