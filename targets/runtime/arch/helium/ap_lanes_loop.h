/* The Helium loop of pools and reductions. */
#ifndef AP_LANES_LOOP_H
#define AP_LANES_LOOP_H

#include "ap_assembly.h"
#include "ap_lanes.h"

/* A function's body: r1 lanes of the `ap_lanes` at r0, `width` at a time. After `start`, it runs `step` with r0 at each
 * pixel, then `finish`. It leaves r2 and r3 to them. */
#define AP_LANES_LOOP(bits, width, start, step, finish) \
  "push {r4-r8, lr}\n"                                  \
  "ldm r0, {r4-r7, r12}\n"                              \
  "dlstp." #bits " lr, r1\n"                            \
  "1:\n" start                                          \
  "subs r1, r6, #1\n"                                   \
  "2: ldr r0, [r5, r1, lsl #2]\n"                       \
  "add r0, r0, r4\n"                                    \
  "mov r8, r7\n"                                        \
  "3:\n" step                                           \
  "add r0, r0, r12\n"                                   \
  "subs r8, r8, #1\n"                                   \
  "bne 3b\n"                                            \
  "subs r1, r1, #1\n"                                   \
  "bpl 2b\n"                                            \
  "add r4, r4, #" #width "\n" finish                    \
  "letp lr, 1b\n"                                       \
  "pop {r4-r8, pc}\n"

#endif
