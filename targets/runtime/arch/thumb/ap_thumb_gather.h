/* An `ap_gather` in Thumb-1, which takes words where both ends are aligned for them. */
#ifndef AP_THUMB_GATHER_H
#define AP_THUMB_GATHER_H

#include "ap_assembly.h"
#include "ap_conv.h"

#define AP_UNROLLED 32

/* Each row's run, from its last item to its first, through a table of copies that lr enters part of the way down.
 * r4 walks the rows, r5 is the run, and r6 is 0 if all runs are the padding in r7. */
#define AP_COPY_ROWS(load, store, item_bytes, check)                          \
  "adr r5, 3f\n subs r5, r0\n mov lr, r5\n"                                   \
  "1: ldm r4!, {r5}\n"                                                        \
  "ands r5, r6\n"                                                             \
  "beq 2f\n"                                                                  \
  "adds r5, r2\n" check                                                       \
  "mov pc, lr\n"                                                              \
  "2: movs r5, r7\n"                                                          \
  "mov pc, lr\n"                                                              \
  ".balign 4\n"                                                               \
  "4: .set .Lap_item, " AP_TEXT(AP_UNROLLED) "\n"                             \
  ".rept " AP_TEXT(AP_UNROLLED) "\n"                                          \
  ".set .Lap_item, .Lap_item - 1\n"                                           \
  load " r0, [r5, #.Lap_item * " item_bytes "]\n"                             \
  store " r0, [r1, #.Lap_item * " item_bytes "]\n"                            \
  ".endr\n"                                                                   \
  "3:\n" AP_ASSERT_BYTES("4b", "3b", "4 * " AP_TEXT(AP_UNROLLED))             \
  "adds r1, r3\n"                                                             \
  "cmp r4, r12\n"                                                             \
  "bne 1b\n"                                                                  \
  "pop {r3-r7, pc}\n"

/* Leaves the count on the stack, and `run_step` in r3. */
#define AP_GATHER_START(to_table_bytes)           \
  "push {r3-r7, lr}\n"                            \
  "ldm r0!, {r4, r5, r7}\n"                       \
  "lsls r5, r5, #2\n adds r5, r4\n mov r12, r5\n" \
  "ldr r5, [r0, #4]\n"                            \
  to_table_bytes                                  \
  "movs r3, r5\n"                                 \
  "asrs r6, r2, #31\n mvns r6, r6\n"

typedef char ap_runs_are_as_the_assembly_loads_them[offsetof(ap_window_runs, run_step) == 16 ? 1 : -1];

AP_ASSEMBLY(ap_thumb_gather_bytes, (const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count),
  AP_GATHER_START("lsls r0, r3, #2\n")
  AP_COPY_ROWS("ldrb", "strb", "1", ""))

/* All is aligned but perhaps the rows. */
AP_ASSEMBLY(ap_thumb_gather_words, (const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count),
  AP_GATHER_START("movs r0, r3\n")
  AP_COPY_ROWS("ldr", "str", "4", "lsls r0, r5, #30\n bne 5f\n")
  "5: ldr r6, " AP_SLOT(0) "\n"
  "6: subs r6, #1\n ldrb r0, [r5, r6]\n strb r0, [r1, r6]\n"
  "bne 6b\n"
  "mvns r6, r6\n"
  "b 3b\n")

AP_HOT static void gather(const ap_window_runs *runs, int8_t *to, int32_t offset, int32_t count, int32_t pixels) {
  const int takes_words = ((uintptr_t)to | (uintptr_t)(offset | count | runs->run_step | runs->in_step)) % 4 == 0;
  const int32_t most = takes_words ? 4 * AP_UNROLLED : AP_UNROLLED;
  for (;; to += runs->slot_step, offset += runs->in_step) {
    int32_t left = count;
    for (; left > most; left -= most) {
      const int32_t at = left - most, from = offset < 0 ? offset : offset + at;
      (takes_words ? ap_thumb_gather_words : ap_thumb_gather_bytes)(runs, to + at, from, most);
    }
    if (takes_words) {
      ap_thumb_gather_words(runs, to, offset, left);
    } else {
      ap_thumb_gather_bytes(runs, to, offset, left);
    }
    if (!--pixels) return;
  }
}

#endif
