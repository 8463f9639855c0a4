/* The values that a pool or a reduction combines, lane by lane. */
#ifndef AP_LANES_H
#define AP_LANES_H

#include <stdint.h>

/* `columns` pixels, `stride` bytes apart, from each `corner + row_offsets[i]`. There is at least one. */
typedef struct {
  const uint8_t *corner;
  const int32_t *row_offsets;
  int32_t rows, columns, stride;
} ap_lanes;

/* A Helium loop over `%[count]` lanes of `%[lanes]`, `width` at a time. After `start`, it runs `step` with r0 at each
 * pixel, then `finish`. */
#define AP_LANES_LOOP(bits, width, start, step, finish) \
  "ldm %[lanes], {r8-r12}\n"                            \
  "dlstp." #bits " lr, %[count]\n"                      \
  "1:\n" start                                          \
  "subs r1, r10, #1\n"                                  \
  "2: ldr r0, [r9, r1, lsl #2]\n"                       \
  "add r0, r0, r8\n"                                    \
  "mov r2, r11\n"                                       \
  "3:\n" step                                           \
  "add r0, r0, r12\n"                                   \
  "subs r2, r2, #1\n"                                   \
  "bne 3b\n"                                            \
  "subs r1, r1, #1\n"                                   \
  "bpl 2b\n"                                            \
  "add r8, r8, #" #width "\n" finish "letp lr, 1b"
#define AP_LANES_CLOBBERS "r0", "r1", "r2", "r8", "r9", "r10", "r11", "r12", "lr", "q0", "q1", "cc", "memory"

/* Runs the statements with `in` at lane `lane` of each pixel, the last pixel first. */
#define AP_EACH_PIXEL(lanes, lane, ...)                                       \
  do {                                                                        \
    const int32_t *offset = (lanes).row_offsets + (lanes).rows;               \
    do {                                                                      \
      const int8_t *row = (const int8_t *)(lanes).corner + (lane) + *--offset; \
      const int8_t *in = row + ((lanes).columns - 1) * (lanes).stride;        \
      for (;; in -= (lanes).stride) {                                         \
        __VA_ARGS__;                                                          \
        if (in == row) break;                                                 \
      }                                                                       \
    } while (offset != (lanes).row_offsets);                                  \
  } while (0)

#endif
