#include "ap_channel_roots.h"

#include "ap_signal.h"

/* A root of 32 bits does not round up past 16, nor one of 64 past 32. */
static uint32_t nearest_root(uint64_t x) {
  const uint32_t high = (uint32_t)(x >> 32);
  if (!x) return 0;
  const int32_t top = high ? 32 + ap_top_bit(high) : ap_top_bit((uint32_t)x);
  uint32_t root = 0;
  for (uint32_t bit = (uint32_t)1 << (top >> 1); bit; bit >>= 1) {
    const uint32_t trial = root | bit;
    if ((uint64_t)trial * trial <= x) root = trial;
  }
  const uint32_t most = high ? UINT32_MAX : UINT16_MAX;
  return root + (root < most && x - (uint64_t)root * root > root);
}

int ap_channel_roots(const ap_call *call) {
  const ap_channel_roots_params *p = call->params;
  const uint64_t *in = ap_row(call, 0, 0);
  const int32_t shift = *(const int32_t *)ap_row(call, 1, 0) & 31;
  uint32_t *out = ap_row(call, 2, 0);
  for (int32_t i = 0; i < p->channels; i++) out[i] = nearest_root(in[i]) >> shift;
  return 0;
}
