#include "ap_overlap_add.h"

#include "ap_signal.h"

int ap_overlap_add(const ap_call *call) {
  const ap_overlap_add_params *p = call->params;
  const void *in = ap_row(call, 0, 0);
  void *out = ap_row(call, 1, 0), *sums = ap_row(call, 2, 0);
  const int32_t size = p->size, step = p->step, open = size - step;
  for (int32_t frame = 0; frame < p->lanes * p->frames; frame++) {
    const int32_t first_sum = frame / p->frames * open;
    for (int32_t i = 0; i < size; i++) {
      void *to = i < step ? out : sums;
      const int32_t place = i < step ? frame * step + i : first_sum + i - step;
      if (p->is_float) {
        const float earlier = i < open ? ((const float *)sums)[first_sum + i] : 0.0f;
        ((float *)to)[place] = earlier + ((const float *)in)[frame * size + i];
      } else {
        const int32_t earlier = i < open ? ((const int16_t *)sums)[first_sum + i] : 0;
        ((int16_t *)to)[place] = ap_saturated_sample(earlier + ((const int16_t *)in)[frame * size + i]);
      }
    }
  }
  return 0;
}
