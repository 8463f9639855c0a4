#include "ap_channel_gains.h"

#include "ap_signal.h"

enum { POSITION_BITS = 10, RATIO_BITS = 12, RESULT_BITS = 6 };

/* Each octave of noise has a parabola in the table. */
static int16_t gain_at(uint32_t noise, const int16_t *table) {
  if (noise <= 2) return table[noise];
  const int32_t octave = ap_top_bit(noise);
  const int16_t *terms = table + 4 * octave - 2;
  const int32_t position = (int32_t)(noise << (32 - octave) >> (32 - POSITION_BITS));
  const int32_t slope = (terms[2] * position >> 5) + terms[1] * 32;
  const int32_t rise = (int32_t)((uint32_t)slope * (uint32_t)position + (1u << 14)) >> 15;
  return (int16_t)(terms[0] + rise);
}

int ap_channel_gains(const ap_call *call) {
  const ap_channel_gains_params *p = call->params;
  const uint32_t *in = ap_row(call, 0, 0), *noise = ap_row(call, 1, 0);
  const int16_t *table = ap_row(call, 2, 0);
  uint32_t *out = ap_row(call, 3, 0);
  for (int32_t i = 0; i < p->channels; i++) {
    const uint32_t ratio = (uint32_t)((uint64_t)in[i] * (uint32_t)gain_at(noise[i], table) >> p->snr_shift);
    if (ratio < 2u << RATIO_BITS) {
      out[i] = ratio * ratio >> (2 + 2 * RATIO_BITS - RESULT_BITS);
    } else {
      out[i] = (ratio >> (RATIO_BITS - RESULT_BITS)) - (1u << RESULT_BITS);
    }
  }
  return 0;
}
