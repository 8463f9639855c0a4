/* The innermost steps of the loops in `thumb`, in Thumb-1. Its signed loads need an index, so weights come as words. */
#ifndef AP_THUMB_STEPS_H
#define AP_THUMB_STEPS_H

/* Only a low register can take the carry that rounds an upper half, so the other is rounded by adding 2^15, in r11. */
#define AP_PAIR_START "movs r0, #128\n lsls r0, r0, #8\n mov r11, r0\n"
#define AP_PAIR_STEP                                        \
  "ldm r6!, {r0, r1}\n"                                     \
  "ldm r7!, {r2}\n"                                         \
  "sxtb r3, r2\n muls r3, r0, r3\n"                         \
  "lsls r4, r2, #16\n asrs r4, r4, #24\n muls r4, r1, r4\n" \
  "adds r3, r4\n add r8, r3\n"                              \
  "asrs r3, r3, #16\n adcs r5, r3\n"                        \
  "lsls r3, r2, #8\n asrs r3, r3, #24\n muls r0, r3, r0\n"  \
  "asrs r2, r2, #24\n muls r1, r2, r1\n"                    \
  "adds r0, r1\n add r9, r0\n"                              \
  "add r0, r11\n asrs r0, r0, #16\n add r10, r0\n"
#define AP_PAIR_STEP_BYTES "42"

#define AP_TAP_START "adds r5, r4, #1\n"
#define AP_PRODUCT(offset, sum) "ldrsb r2, [r0, " offset "]\n muls r2, r3, r2\n add " sum ", r2\n"
#define AP_TAP_STEP                                              \
  "ldm r6!, {r0}\n"                                              \
  "ldm r7!, {r1}\n"                                              \
  "sxtb r3, r1\n" AP_PRODUCT("r4", "r8")                         \
  "lsls r3, r1, #16\n asrs r3, r3, #24\n" AP_PRODUCT("r5", "r9") \
  "adds r0, #2\n"                                                \
  "lsls r3, r1, #8\n asrs r3, r3, #24\n" AP_PRODUCT("r4", "r10") \
  "asrs r3, r1, #24\n" AP_PRODUCT("r5", "r11")
#define AP_TAP_STEP_BYTES "42"

#endif
