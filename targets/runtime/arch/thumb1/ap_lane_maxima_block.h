/* The maxima of BLOCK neighbouring lanes, in Thumb-1. */
#ifndef AP_LANE_MAXIMA_BLOCK_H
#define AP_LANE_MAXIMA_BLOCK_H

#include <stddef.h>

#include "ap_assembly.h"

enum { BLOCK = 4 };

/* r1 is the pixel and r2 the lane. */
#define AP_KEEP_LARGER(largest) "ldrsb r0, [r1, r2]\n cmp r0, " largest "\n ble 9f\n movs " largest ", r0\n 9:\n"
#define AP_NEXT_LANE "adds r1, #1\n"

/* The frame holds the fields of `ap_lanes` in their order, with the end of the offsets for `rows`, and then `out`. */
AP_ASSEMBLY(ap_thumb_max_block, (const ap_lanes *lanes, int32_t lane, int32_t low, int8_t *out),
  "push {r3-r7, lr}\n"
  "ldm r0!, {r3-r7}\n"
  "lsls r5, r5, #2\n adds r5, r4\n"
  "push {r3-r6}\n"
  "subs r7, #3\n mov r12, r7\n"
  "movs r0, r4\n"
  "movs r4, r2\n movs r5, r2\n movs r6, r2\n movs r7, r2\n"
  "movs r2, r1\n"
  "1: ldm r0!, {r1}\n" /* each row */
  "mov lr, r0\n"
  "ldr r0, " AP_SLOT(0) "\n adds r1, r0\n"
  "ldr r3, " AP_SLOT(12) "\n"
  "2:\n" /* each pixel */
  AP_KEEP_LARGER("r4") AP_NEXT_LANE AP_KEEP_LARGER("r5") AP_NEXT_LANE AP_KEEP_LARGER("r6") AP_NEXT_LANE
  AP_KEEP_LARGER("r7")
  "add r1, r12\n"
  "subs r3, #1\n"
  "bne 2b\n"
  "mov r0, lr\n"
  "ldr r1, " AP_SLOT(8) "\n"
  "cmp r0, r1\n"
  "bne 1b\n"
  "ldr r0, " AP_SLOT(16) "\n"
  "strb r4, [r0, #0]\n strb r5, [r0, #1]\n strb r6, [r0, #2]\n strb r7, [r0, #3]\n"
  "add sp, #20\n"
  "pop {r4-r7, pc}\n")

typedef char ap_lanes_are_as_the_assembly_loads_them[offsetof(ap_lanes, stride) == 16 ? 1 : -1];

#define max_block ap_thumb_max_block

#endif
