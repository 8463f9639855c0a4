#include "ap_lane_maxima.h"

/* A pixel at a time, with the maxima so far in `out`: there are too few registers to hold a block of them. */
static __attribute__((noinline)) void keep_larger(int8_t *out, const int8_t *in, int32_t count) {
  int32_t own, other;
  __asm__ volatile(".syntax unified\n"
                   "1: subs %0, #1\n bmi 3f\n"
                   "2: ldrsb %1, [%3, %0]\n ldrsb %2, [%4, %0]\n cmp %2, %1\n ble 1b\n"
                   "strb %2, [%3, %0]\n subs %0, #1\n bpl 2b\n"
                   "3:\n"
                   : "+l"(count), "=&l"(own), "=&l"(other)
                   : "l"(out), "l"(in)
                   : "cc", "memory");
}

void ap_max_lanes(const ap_lanes *lanes, int32_t count, int32_t low, int8_t *out) {
  for (int32_t lane = 0; lane < count; lane++) out[lane] = (int8_t)low;
  AP_EACH_PIXEL(*lanes, 0, keep_larger(out, in, count));
}
