#include "ap_complex_part.h"

#include <float.h>

#include "ap_math.h"

/* Parts whose squares would leave the range of a float are scaled first. */
static float magnitude(float real, float imaginary) {
  const float square = real * real + imaginary * imaginary;
  if (square >= 0x1p-100f && square <= FLT_MAX) return ap_sqrtf(square);
  const float scale = square > 1.0f ? 0x1p-90f : 0x1p90f;
  real *= scale;
  imaginary *= scale;
  return ap_sqrtf(real * real + imaginary * imaginary) / scale;
}

static void take(const ap_call *call, const void *from, void *to) {
  const ap_complex_part_params p = *(const ap_complex_part_params *)call->params;
  const float *in = from, *end = in + 2 * p.count;
  for (float *out = to; in != end; in += 2) {
    *out++ = p.part == AP_PART_COMPLEX_ABS ? magnitude(in[0], in[1]) : in[p.part];
  }
}

int ap_complex_part(const ap_call *call) { return ap_map_rows(call, take); }
