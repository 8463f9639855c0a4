#include "ap_filter_bank.h"

enum { ENERGIES, FALLING, RISING, FIRST_BINS, FIRST_WEIGHTS, WIDTHS, SUMS };

int ap_filter_bank(const ap_call *call) {
  const ap_filter_bank_params *p = call->params;
  const uint32_t *energies = ap_row(call, ENERGIES, 0);
  const int16_t *falling = ap_row(call, FALLING, 0), *rising = ap_row(call, RISING, 0);
  const int16_t *first_bins = ap_row(call, FIRST_BINS, 0), *first_weights = ap_row(call, FIRST_WEIGHTS, 0);
  const int16_t *widths = ap_row(call, WIDTHS, 0);
  uint64_t *sums = ap_row(call, SUMS, 0);
  uint64_t next = 0;
  for (int32_t band = 0; band <= p->channels; band++) {
    uint64_t sum = next;
    next = 0;
    int32_t bin = first_bins[band], weight = first_weights[band];
    for (int32_t left = widths[band]; left > 0; left--, bin++, weight++) {
      sum += (uint64_t)falling[weight] * energies[bin];
      next += (uint64_t)rising[weight] * energies[bin];
    }
    if (band) sums[band - 1] = sum;
  }
  return 0;
}
