#include "ap_layer_norm.h"

#include "ap_math.h"

static void normalize_floats(const ap_call *call, const void *from, void *to) {
  const ap_layer_norm_float_params *p = call->params;
  const int32_t depth = p->lines.depth;
  const float *in = from, *terms = ap_data(call, p->terms);
  float sum = 0, squares = 0;
  for (int32_t i = 0; i < depth; i++) sum += in[i];
  const float mean = sum / (float)depth;
  for (int32_t i = 0; i < depth; i++) squares += (in[i] - mean) * (in[i] - mean);
  const float inverse = 1 / ap_sqrtf(squares / (float)depth + p->epsilon);
  for (int32_t i = 0; i < depth; i++, terms += 2) ((float *)to)[i] = (in[i] - mean) * inverse * terms[0] + terms[1];
}

static void normalize_bytes(const ap_call *call, const void *from, void *to) {
  const ap_layer_norm_int8_params *p = call->params;
  const int32_t depth = p->lines.depth;
  const int8_t *in = from;
  const float *terms = ap_data(call, p->terms);
  int32_t sum = 0, squares = 0;
  for (int32_t i = 0; i < depth; i++) sum += in[i], squares += in[i] * in[i];
  /* About the whole part of the mean, what is left to subtract is small, and floats lose nothing by it. */
  const int32_t centre = sum / depth, rest = sum % depth;
  const float fraction = (float)rest / (float)depth;
  const float spread = (float)(squares - centre * (sum + rest)) - fraction * (float)rest;
  const float variance = spread / (float)depth + p->epsilon;
  const float inverse = variance > 0 ? 1 / ap_sqrtf(variance) : 0;
  for (int32_t i = 0; i < depth; i++, terms += 2) {
    const float steps = ((float)(in[i] - centre) - fraction) * inverse * terms[0] + terms[1] + (0.5f - INT8_MIN);
    const int32_t lifted = steps > 0 ? steps < UINT8_MAX ? (int32_t)steps : UINT8_MAX : 0;
    ((int8_t *)to)[i] = (int8_t)(lifted + INT8_MIN);
  }
}

int ap_layer_norm_float(const ap_call *call) { return ap_map_lines(call, normalize_floats); }

int ap_layer_norm_int8(const ap_call *call) { return ap_map_lines(call, normalize_bytes); }
