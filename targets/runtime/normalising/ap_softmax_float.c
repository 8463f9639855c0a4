#include "ap_softmax_float.h"

#include <float.h>
#include "ap_math.h"

static float largest_of(const float *in, int32_t depth) {
  float largest = -FLT_MAX;
  for (int32_t i = 0; i < depth; i++) largest = in[i] > largest ? in[i] : largest;
  return largest;
}

static void softmax(const ap_call *call, const void *from, void *to) {
  const ap_softmax_float_params p = *(const ap_softmax_float_params *)call->params;
  const float *in = from, largest = largest_of(in, p.lines.depth);
  float *out = to, sum = 0;
  for (int32_t i = 0; i < p.lines.depth; i++) sum += out[i] = ap_expf((in[i] - largest) * p.beta);
  for (int32_t i = 0; i < p.lines.depth; i++) out[i] /= sum;
}

static void log_softmax(const ap_call *call, const void *from, void *to) {
  const int32_t depth = ((const ap_lines *)call->params)->depth;
  const float *in = from, largest = largest_of(in, depth);
  float sum = 0;
  for (int32_t i = 0; i < depth; i++) sum += ap_expf(in[i] - largest);
  const float log_sum = ap_logf(sum);
  for (int32_t i = 0; i < depth; i++) ((float *)to)[i] = in[i] - largest - log_sum;
}

int ap_softmax_float(const ap_call *call) { return ap_map_lines(call, softmax); }

int ap_log_softmax_float(const ap_call *call) { return ap_map_lines(call, log_softmax); }
