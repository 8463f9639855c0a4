/* Moves a row's outputs, in plain C. */
#ifndef AP_CONV_MOVE_H
#define AP_CONV_MOVE_H

/* Copies from the last byte to the first, so `to` may overlap `from` from above. */
AP_HOT static void move(int8_t *to, const int8_t *from, int32_t count) {
  int8_t *target = to + count;
  const int8_t *source = from + count;
#if defined(__GNUC__)
  if (((uintptr_t)target | (uintptr_t)source) % 4 == 0) {
    for (const int8_t *stop = from + (count & 7); source != stop; source -= 8, target -= 8) {
      uint32_t low, high;
      __builtin_memcpy(&low, __builtin_assume_aligned(source - 8, 4), 4);
      __builtin_memcpy(&high, __builtin_assume_aligned(source - 4, 4), 4);
      __builtin_memcpy(__builtin_assume_aligned(target - 8, 4), &low, 4);
      __builtin_memcpy(__builtin_assume_aligned(target - 4, 4), &high, 4);
    }
  }
#endif
  while (source != from) *--target = *--source;
}

#endif
