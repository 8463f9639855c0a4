#include "ap_subtract_noise.h"

int ap_subtract_noise(const ap_call *call) {
  const ap_subtract_noise_params *p = call->params;
  const uint32_t *in = ap_row(call, 0, 0);
  uint32_t *out = ap_row(call, 1, 0), *shown = ap_row(call, 2, 0), *averages = ap_row(call, 3, 0);
  for (int32_t i = 0; i < p->num_channels; i++) {
    const uint64_t of_new = i & 1 ? p->alternate_smoothing : p->smoothing;
    const uint64_t of_old = i & 1 ? p->alternate_one_minus_smoothing : p->one_minus_smoothing;
    const uint32_t level = in[i] << p->smoothing_bits;
    const uint32_t average = (uint32_t)((level * of_new + averages[i] * of_old) >> p->spectral_subtraction_bits);
    const uint32_t noise = average < level ? average : level;
    const uint32_t rest = (level - noise) >> p->smoothing_bits;
    const uint32_t least = (uint32_t)((uint64_t)in[i] * p->min_signal_remaining >> p->spectral_subtraction_bits);
    shown[i] = averages[i] = p->clamping ? noise : average;
    out[i] = rest > least ? rest : least;
  }
  return 0;
}
