#include "ap_channel_logs.h"

#include "ap_signal.h"

enum { FRACTION_BITS = 16, SEGMENT_BITS = 9 };
#define HALF 32768u
#define LOG_OF_2 45426u

/* For x above 1. The slope within a segment is shifted by all 16 bits, as in TFLite Micro. */
static uint32_t logarithm(uint32_t x, const uint16_t *bulges) {
  const int32_t whole = ap_top_bit(x);
  const int32_t fraction = (int32_t)(x << (32 - whole) >> (32 - FRACTION_BITS));
  const uint16_t *ends = bulges + (fraction >> SEGMENT_BITS);
  const int32_t rise = ((int32_t)ends[1] - ends[0]) * (fraction & ((1 << SEGMENT_BITS) - 1)) >> FRACTION_BITS;
  const uint32_t binary = (uint32_t)((whole << FRACTION_BITS) + fraction + ends[0] + rise);
  return (uint32_t)(((uint64_t)binary * LOG_OF_2 + HALF) >> FRACTION_BITS);
}

int ap_channel_logs(const ap_call *call) {
  const ap_channel_logs_params *p = call->params;
  const uint32_t *in = ap_row(call, 0, 0);
  int16_t *out = ap_row(call, 1, 0);
  const uint16_t *bulges = ap_data(call, p->bulges);
  for (int32_t i = 0; i < p->channels; i++) {
    const uint32_t x = in[i] << p->input_correction_bits;
    const uint32_t scaled = x > 1 ? (logarithm(x, bulges) * p->output_scale + HALF) >> FRACTION_BITS : 0;
    out[i] = ap_saturated_sample((int32_t)scaled);
  }
  return 0;
}
