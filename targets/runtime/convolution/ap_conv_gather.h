/* An `ap_gather` in portable C, which takes words where both ends are aligned for them. */
#ifndef AP_CONV_GATHER_H
#define AP_CONV_GATHER_H

#include "ap_conv.h"

static inline void copy_run(int8_t *to, const int8_t *from, int32_t count) {
  const int8_t *const end = from + count;
#if defined(__GNUC__)
  if (((uintptr_t)to | (uintptr_t)from | (uintptr_t)count) % 4 == 0) {
    typedef uint32_t __attribute__((may_alias)) word;
    const word *source = (const void *)from;
    word *target = (void *)to;
    if (count & 4) *target++ = *source++;
    if (count & 8) target[0] = source[0], target[1] = source[1], target += 2, source += 2;
    for (; source != (const void *)end; source += 4, target += 4) {
      target[0] = source[0], target[1] = source[1], target[2] = source[2], target[3] = source[3];
    }
    return;
  }
#endif
  if (count & 1) *to++ = *from++;
  if (count & 2) to[0] = from[0], to[1] = from[1], to += 2, from += 2;
  for (; from != end; from += 4, to += 4) to[0] = from[0], to[1] = from[1], to[2] = from[2], to[3] = from[3];
}

AP_HOT static void gather(const ap_window_runs *runs, int8_t *first, int32_t offset, int32_t count, int32_t pixels) {
  do {
    const int8_t *const *row = runs->rows, *const *const last = row + runs->height;
    for (int8_t *to = first; row != last; to += runs->run_step) {
      copy_run(to, ap_conv_run(*row++, offset, runs->padding), count);
    }
    first += runs->slot_step, offset += runs->in_step;
  } while (--pixels);
}

#endif
