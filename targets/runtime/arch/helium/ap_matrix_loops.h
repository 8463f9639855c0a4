/* The loops that round a vector of floats, and that scale its sums, with Helium where it has floats. */
#ifndef AP_MATRIX_LOOPS_H
#define AP_MATRIX_LOOPS_H

#if __ARM_FEATURE_MVE & 2

#include "ap_float_bits.h"

static inline uint32_t peak_of(const float *values, int32_t count, uint32_t peak) {
  __asm__("vmov.i32 q1, #0\n dlstp.32 lr, %[count]\n"
          "1: vldrw.32 q0, [%[values]], #16\n vbic.i32 q0, #0x80000000\n vmax.u32 q1, q1, q0\n letp lr, 1b\n"
          "vmaxv.u32 %[peak], q1"
          : [values] "+&r"(values), [peak] "+&r"(peak)
          : [count] "r"(count)
          : "lr", "q0", "q1", "memory");
  return peak;
}

static inline void round_run(int16_t *to, const float *from, int32_t count, float inverse_step) {
  __asm__ volatile("dlstp.32 lr, %[count]\n"
                   "1: vldrw.32 q0, [%[from]], #16\n vmul.f32 q0, q0, %[inverse]\n vcvtn.s32.f32 q0, q0\n"
                   "vstrh.32 q0, [%[to]], #8\n letp lr, 1b"
                   : [to] "+&l"(to), [from] "+&r"(from)
                   : [count] "r"(count), [inverse] "r"(ap_bits_of(inverse_step))
                   : "lr", "q0", "memory");
}

/* A NaN fails both comparisons, and stays. */
#define AP_SCALE_SUMS(load_scales, add_starts)                                                                   \
  __asm__ volatile("vdup.32 q1, %[scale]\n vldrw.32 q3, [%[limits]]\n vmov lr, s12\n vdup.32 q4, lr\n"           \
                   "vmov lr, s13\n vdup.32 q3, lr\n dlstp.32 lr, %[count]\n"                                     \
                   "1: vldrw.32 q0, [%[sums]], #16\n vcvt.f32.s32 q0, q0\n" load_scales "vmul.f32 q0, q0, q1\n"  \
                   "vmul.f32 q0, q0, %[step]\n" add_starts "vpt.f32 gt, q4, q0\n vmovt q0, q4\n"                 \
                   "vpt.f32 gt, q0, q3\n vmovt q0, q3\n vstrw.32 q0, [%[results]], #16\n letp lr, 1b"            \
                   : [sums] "+&r"(sums), [scales] "+&r"(scales), [starts] "+&r"(starts), [results] "+&r"(results) \
                   : [count] "r"(count), [step] "r"(ap_bits_of(step)), [scale] "r"(ap_bits_of(*scales)),         \
                     [limits] "r"(limits)                                                                        \
                   : "lr", "q0", "q1", "q2", "q3", "q4", "memory")
#define AP_OWN_SCALES "vldrw.32 q1, [%[scales]], #16\n"
#define AP_ADD_STARTS "vldrw.32 q2, [%[starts]], #16\n vadd.f32 q0, q0, q2\n"

static inline void scale_sums(const ap_matrix *matrix, const uint32_t *sums, int32_t count, const float *scales,
                              float step, const float *starts, float *results) {
  const float limits[4] = {matrix->low, matrix->high, 0, 0};
  if (matrix->scale_step && starts) {
    AP_SCALE_SUMS(AP_OWN_SCALES, AP_ADD_STARTS);
  } else if (matrix->scale_step) {
    AP_SCALE_SUMS(AP_OWN_SCALES, "");
  } else if (starts) {
    AP_SCALE_SUMS("", AP_ADD_STARTS);
  } else {
    AP_SCALE_SUMS("", "");
  }
}

#else
#include "ap_matrix_scalar.h"
#endif

#endif
