/* The int8 LSTM's cells on Helium, four at a time. Each step is that of ap_lstm.c or ap_sigmoid16.h, lane by lane. */
#ifndef AP_LSTM_VECTOR_H
#define AP_LSTM_VECTOR_H

#include "ap_dot.h"
#include "ap_lstm.h"

#include <arm_mve.h>

static inline int32x4_t clamp_lanes(int32x4_t x, int32_t low, int32_t high) {
  return vminq_s32(vmaxq_s32(x, vdupq_n_s32(low)), vdupq_n_s32(high));
}

static inline int32x4_t saturate_lanes(int32x4_t x) { return vshrq_n_s32(vqshlq_n_s32(x, 16), 16); }

static inline int32x4_t scale_lanes(int32x4_t x, const int32_t scale[2]) {
  if (scale[1] >= 0) return vqrdmulhq_n_s32(vshlq_r_s32(x, scale[1]), scale[0]);
  x = vqrdmulhq_n_s32(x, scale[0]);
  return vrshlq_n_s32(vqaddq_s32(x, vshrq_n_s32(x, 31)), scale[1]);
}

static inline int32x4_t interpolate_lanes(const uint16_t *table, int32x4_t x, int32_t bits, uint32_t beyond) {
  const uint32x4_t magnitude = vreinterpretq_u32_s32(vabsq_s32(x)), i = vshlq_r_u32(magnitude, -bits);
  const uint32x4_t inside = vminq_u32(i, vdupq_n_u32(254));
  const uint32x4_t low = vldrhq_gather_shifted_offset_u32(table, inside);
  const uint32x4_t rise = vsubq_u32(vldrhq_gather_shifted_offset_u32(table + 1, inside), low);
  const uint32x4_t fraction = vsubq_u32(magnitude, vshlq_r_u32(i, bits));
  const uint32x4_t between = vaddq_u32(vshlq_r_u32(low, bits), vmulq_u32(fraction, rise));
  return vreinterpretq_s32_u32(vpselq_u32(between, vdupq_n_u32(beyond), vcmpeqq_u32(i, inside)));
}

static inline int32x4_t sigmoid_lanes(const uint16_t *table, int32x4_t x) {
  const int32x4_t upper = interpolate_lanes(table, x, 9, UINT32_C(32767) << 10);
  const int32x4_t lower = vsubq_s32(vdupq_n_s32((1 << 25) - 1), upper);
  return vrshrq_n_s32(vpselq_s32(upper, lower, vcmpgeq_n_s32(x, 0)), 10);
}

static inline int32x4_t tanh_lanes(const uint16_t *table, int32x4_t x) {
  const int32x4_t upper = vsubq_n_s32(interpolate_lanes(table, x, 8, UINT32_C(65535) << 8), 1 << 23);
  return vrshrq_n_s32(veorq_s32(upper, vshrq_n_s32(x, 31)), 8);
}

static inline int32x4_t gate_lanes(const ap_lstm_params *p, const int32_t *direct, const int32_t *recurrent, int gate) {
  const uint32x4_t cells = vidupq_n_u32(0, AP_GATES);
  int32x4_t first = vldrwq_gather_shifted_offset_s32(direct + gate, cells);
  int32x4_t second = vldrwq_gather_shifted_offset_s32(recurrent + gate, cells);
  first = scale_lanes(first, p->input_scales + 2 * gate), second = scale_lanes(second, p->recurrent_scales + 2 * gate);
  return vmulq_n_s32(saturate_lanes(vaddq_s32(saturate_lanes(first), saturate_lanes(second))), 3);
}

/* Inlined in a loop, its constants would each be kept on the stack. */
AP_APART void step_four(const ap_lstm_params *p, const uint16_t *table, const int32_t *direct, const int32_t *recurrent,
                        int32_t left, int16_t *cell, int8_t *output) {
  const mve_pred16_t wanted = vctp32q((uint32_t)left);
  const int32x4_t forget = sigmoid_lanes(table, gate_lanes(p, direct, recurrent, AP_FORGET_GATE));
  int32x4_t sum = saturate_lanes(scale_lanes(vmulq_s32(forget, vldrhq_z_s32(cell, wanted)), p->forget_scale));
  int32x4_t news = sigmoid_lanes(table, gate_lanes(p, direct, recurrent, AP_INPUT_GATE));
  news = vmulq_s32(news, tanh_lanes(table, gate_lanes(p, direct, recurrent, AP_CELL_GATE)));
  sum = clamp_lanes(vaddq_s32(sum, saturate_lanes(scale_lanes(news, p->update_scale))), p->cell_low, p->cell_high);
  vstrhq_p_s32(cell, sum, wanted);
  int32x4_t hidden = tanh_lanes(table, vrshlq_n_s32(vmulq_n_s32(sum, p->cell_multiplier), -p->cell_shift));
  hidden = vmulq_s32(hidden, sigmoid_lanes(table, gate_lanes(p, direct, recurrent, AP_OUTPUT_GATE)));
  hidden = vqaddq_n_s32(scale_lanes(hidden, p->hidden_scale), p->hidden_zero);
  vstrbq_p_s32(output, clamp_lanes(hidden, INT8_MIN, INT8_MAX), wanted);
}

/* The sums have room for a multiple of four cells. */
static void step_cells(const ap_lstm_params *p, const uint16_t *table, const int32_t *direct, const int32_t *recurrent,
                       int32_t count, int16_t *cell, int8_t *output) {
  for (int32_t at = 0; at < count; at += 4) {
    step_four(p, table, direct + at * AP_GATES, recurrent + at * AP_GATES, count - at, cell + at, output + at);
  }
}

#endif
