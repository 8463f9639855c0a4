#include "ap_total.h"

#include "ap_element.h"

enum { CHUNK = 32, INT8_SHIFT = 19 };

typedef union {
  uint32_t whole;
  float real;
} running_sum;

/* TFLite Micro starts an int8 sum with a term whose stored value is 0, not with the zero point. */
static inline running_sum start(const ap_total *total) {
  running_sum sum = {(uint32_t)-total->in_zero_point << INT8_SHIFT};
  return sum;
}

static inline void add(const ap_total *total, running_sum *sum, const void *in, int32_t i) {
  if (total->type == AP_TYPE_INT8) {
    sum->whole += (uint32_t)(((const int8_t *)in)[i] - total->in_zero_point) << INT8_SHIFT;
  } else if (total->type == AP_TYPE_INT32) {
    sum->whole += ((const uint32_t *)in)[i];
  } else {
    sum->real += ((const float *)in)[i];
  }
}

static inline void store(const ap_total *total, const running_sum *sum, void *out, int32_t i) {
  if (total->type == AP_TYPE_INT8) {
    const ap_result result = {AP_TYPE_INT8, total->out_zero_point, total->multiplier, total->shift, -128, 127};
    ap_result_store(&result, out, i, (int32_t)sum->whole);
  } else if (total->type == AP_TYPE_INT32) {
    ((uint32_t *)out)[i] = sum->whole;
  } else {
    ((float *)out)[i] = sum->real;
  }
}

int ap_add_n(const ap_call *call) {
  const ap_add_n_params p = *(const ap_add_n_params *)call->params;
  running_sum sums[CHUNK];
  for (int32_t unit = call->first; unit < call->end; unit++) {
    void *out = ap_row(call, p.inputs, unit);
    for (int32_t first = 0; first < p.count; first += CHUNK) {
      const int32_t count = p.count - first < CHUNK ? p.count - first : CHUNK;
      for (int32_t i = 0; i < count; i++) sums[i] = start(&p.total);
      for (int32_t slot = 0; slot < p.inputs; slot++) {
        const void *in = ap_row(call, slot, unit);
        for (int32_t i = 0; i < count; i++) add(&p.total, sums + i, in, first + i);
      }
      for (int32_t i = 0; i < count; i++) store(&p.total, sums + i, out, first + i);
    }
  }
  return 0;
}

static void accumulate(const ap_cumsum_params *p, const void *in, void *out, int32_t at) {
  const int32_t step = p->reverse ? -p->lanes : p->lanes;
  running_sum sum = start(&p->total);
  if (p->reverse) at += (p->depth - 1) * p->lanes;
  for (int32_t left = p->depth; left > 0; left--, at += step) {
    running_sum before = sum;
    add(&p->total, &sum, in, at);
    store(&p->total, p->exclusive ? &before : &sum, out, at);
  }
}

int ap_cumsum(const ap_call *call) {
  const ap_cumsum_params p = *(const ap_cumsum_params *)call->params;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const void *in = ap_row(call, 0, unit);
    void *out = ap_row(call, 1, unit);
    for (int32_t group = 0; group < p.groups; group++) {
      for (int32_t lane = 0; lane < p.lanes; lane++) accumulate(&p, in, out, group * p.depth * p.lanes + lane);
    }
  }
  return 0;
}
