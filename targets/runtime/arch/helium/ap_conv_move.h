/* Moves a row's outputs, with Helium. */
#ifndef AP_CONV_MOVE_H
#define AP_CONV_MOVE_H

/* Copies from the last byte to the first, so `to` may overlap `from` from above. */
AP_HOT static void move(int8_t *to, const int8_t *from, int32_t count) {
  int8_t *target = to + count;
  const int8_t *source = from + count;
  for (const int8_t *stop = from + (count & 15); source != stop;) {
    __asm__ volatile("vldrb.8 q0, [%1, #-16]!\n vstrb.8 q0, [%0, #-16]!"
                     : "+r"(target), "+r"(source)::"q0", "memory");
  }
  while (source != from) *--target = *--source;
}

#endif
