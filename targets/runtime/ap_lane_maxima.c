#include "ap_lane_maxima.h"

#include "ap_packed.h"

#if AP_CPU_CORTEX_M55

void ap_max_lanes(const ap_lanes *lanes, int32_t count, int32_t low, int8_t *out) {
  __asm__ volatile(AP_LANES_LOOP(8, 16, "vdup.8 q0, %[low]\n", "vldrb.u8 q1, [r0]\n vmax.s8 q0, q0, q1\n",
                                 "vstrb.8 q0, [%[out]], #16\n")
                   : [out] "+&r"(out)
                   : [lanes] "r"(lanes), [count] "r"(count), [low] "r"(low)
                   : AP_LANES_CLOBBERS);
}

#else

#if AP_CPU_CORTEX_M4

enum { BLOCK = 8 };

static inline uint32_t larger_bytes(uint32_t a, uint32_t b) {
  uint32_t difference;
  __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(a), "=&r"(difference) : "r"(b) : "cc");
  return a;
}

static inline void max_block(const ap_lanes *lanes, int32_t lane, int32_t low, int8_t *out) {
  uint32_t m0 = (uint8_t)low * 0x01010101u, m1 = m0;
  AP_EACH_PIXEL(*lanes, lane, m0 = larger_bytes(m0, ((const ap_quad *)in)[0]),
                m1 = larger_bytes(m1, ((const ap_quad *)in)[1]));
  ((ap_quad *)out)[0] = m0, ((ap_quad *)out)[1] = m1;
}

#else

enum { BLOCK = 4 };

static inline void max_block(const ap_lanes *lanes, int32_t lane, int32_t low, int8_t *out) {
  int32_t m0 = low, m1 = low, m2 = low, m3 = low;
  AP_EACH_PIXEL(*lanes, lane, m0 = in[0] > m0 ? in[0] : m0, m1 = in[1] > m1 ? in[1] : m1, m2 = in[2] > m2 ? in[2] : m2,
                m3 = in[3] > m3 ? in[3] : m3);
  out[0] = (int8_t)m0, out[1] = (int8_t)m1, out[2] = (int8_t)m2, out[3] = (int8_t)m3;
}

#endif

/* The last block may repeat lanes of the one before it. */
void ap_max_lanes(const ap_lanes *lanes, int32_t count, int32_t low, int8_t *out) {
  const ap_lanes own = *lanes;
  if (count >= BLOCK) {
    for (int32_t lane = 0; lane < count; lane += BLOCK) {
      if (lane > count - BLOCK) lane = count - BLOCK;
      max_block(&own, lane, low, out + lane);
    }
    return;
  }
  for (int32_t lane = 0; lane < count; lane++) {
    int32_t largest = low;
    AP_EACH_PIXEL(own, lane, largest = *in > largest ? *in : largest);
    out[lane] = (int8_t)largest;
  }
}

#endif
