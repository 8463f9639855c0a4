#include "ap_max_pool_int8.h"

#include "ap_packed.h"

#if AP_CPU_CORTEX_M55

static void maximum(const void *params, const ap_pool_patch *patch, void *out) {
  const ap_max_pool_int8_params *p = params;
  const uint8_t *corner = patch->corner;
  int32_t at = p->low, row = p->high, left;
  __asm__ volatile(
      "vdup.8 q2, %[at]\n"
      "vdup.8 q3, %[row]\n"
      "dlstp.8 lr, %[channels]\n"
      "1: vmov q0, q2\n"
      "subs %[row], %[rows], #1\n"
      "2: ldr %[at], [%[offsets], %[row], lsl #2]\n"
      "add %[at], %[at], %[corner]\n"
      "mov %[left], %[columns]\n"
      "3: vldrb.u8 q1, [%[at]]\n"
      "add %[at], %[at], %[channels]\n"
      "vmax.s8 q0, q0, q1\n"
      "subs %[left], %[left], #1\n"
      "bne 3b\n"
      "subs %[row], %[row], #1\n"
      "bpl 2b\n"
      "vmin.s8 q0, q0, q3\n"
      "add %[corner], %[corner], #16\n"
      "vstrb.8 q0, [%[out]], #16\n"
      "letp lr, 1b"
      : [corner] "+&r"(corner), [out] "+&r"(out), [at] "+&r"(at), [row] "+&r"(row), [left] "=&r"(left)
      : [channels] "r"(p->window.channels), [offsets] "r"(patch->row_offsets), [rows] "r"(patch->rows),
        [columns] "r"(patch->columns)
      : "lr", "q0", "q1", "q2", "q3", "cc", "memory");
}

#else

#if AP_CPU_CORTEX_M4

static inline uint32_t larger_bytes(uint32_t a, uint32_t b) {
  uint32_t difference;
  __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(a), "=&r"(difference) : "r"(b) : "cc");
  return a;
}

enum { BLOCK = 8 };

static inline void maximum_block(const ap_pool_patch *patch, const int8_t *corner, int32_t stride, int32_t low, int8_t *out) {
  uint32_t m0 = (uint8_t)low * 0x01010101u, m1 = m0;
  const int32_t *offset = patch->row_offsets + patch->rows;
  do {
    const int8_t *in = corner + *--offset;
    int32_t at = patch->columns * stride;
    do {
      at -= stride;
      m0 = larger_bytes(m0, *(const ap_quad *)(in + at));
      m1 = larger_bytes(m1, *(const ap_quad *)(in + 4 + at));
    } while (at);
  } while (offset != patch->row_offsets);
  ((ap_quad *)out)[0] = m0, ((ap_quad *)out)[1] = m1;
}

#else

enum { BLOCK = 4 };

static inline void maximum_block(const ap_pool_patch *patch, const int8_t *corner, int32_t stride, int32_t low, int8_t *out) {
  int32_t m0 = low, m1 = low, m2 = low, m3 = low;
  const int32_t *offset = patch->row_offsets + patch->rows;
  do {
    const int8_t *row = corner + *--offset;
    int32_t at = patch->columns * stride;
    do {
      const int8_t *in = row + (at -= stride);
      if (in[0] > m0) m0 = in[0];
      if (in[1] > m1) m1 = in[1];
      if (in[2] > m2) m2 = in[2];
      if (in[3] > m3) m3 = in[3];
    } while (at);
  } while (offset != patch->row_offsets);
  out[0] = (int8_t)m0, out[1] = (int8_t)m1, out[2] = (int8_t)m2, out[3] = (int8_t)m3;
}

#endif

static int8_t maximum_lane(const ap_pool_patch *patch, const int8_t *corner, int32_t stride, int32_t best) {
  for (int32_t row = 0; row < patch->rows; row++) {
    const int8_t *in = corner + patch->row_offsets[row];
    int32_t at = patch->columns * stride;
    do {
      int32_t value = in[at -= stride];
      if (value > best) best = value;
    } while (at);
  }
  return (int8_t)best;
}

/* The last block may repeat channels of the one before it: the output pixel lies clear of its own window. */
static void maximum(const void *params, const ap_pool_patch *shared, void *to) {
  const ap_max_pool_int8_params *p = params;
  const ap_pool_patch patch = *shared;
  const int8_t *corner = (const int8_t *)patch.corner;
  const int32_t channels = p->window.channels, last = channels - BLOCK;
  int8_t *out = to;
  if (last < 0) {
    for (int32_t lane = 0; lane < channels; lane++) out[lane] = maximum_lane(&patch, corner + lane, channels, p->low);
  } else {
    for (int32_t lane = 0; lane < channels; lane += BLOCK) {
      if (lane > last) lane = last;
      maximum_block(&patch, corner + lane, channels, p->low, out + lane);
    }
  }
  if (p->high == INT8_MAX) return;
  for (int32_t lane = 0; lane < channels; lane++) out[lane] = (int8_t)(out[lane] < p->high ? out[lane] : p->high);
}

#endif

int ap_max_pool_int8(const ap_call *call) { return ap_pool_pixels(call, 1, maximum); }
