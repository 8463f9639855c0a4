#include "ap_max_pool_2x2.h"

#include "ap_packed.h"

static inline uint32_t word_at(const int8_t *bytes) { return *(const ap_quad *)bytes; }

/* A window of one row or one column reads it twice. */
int ap_max_pool_2x2(const ap_call *call) {
  const ap_window *w = call->params;
  const int32_t channels = w->channels, right = (w->size_x - 1) * channels, skipped = (w->stride_x - 1) * channels;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int8_t *top = ap_window_row(call, w, unit, 0), *bottom = ap_window_row(call, w, unit, w->size_y - 1);
    int8_t *out = ap_row(call, 1, unit);
    if (!bottom) bottom = top;
    for (const int8_t *end = out + w->out_width * channels;; top += skipped, bottom += skipped) {
      const int8_t *pixel_end = out + channels;
      do {
        const uint32_t a = word_at(top), b = word_at(top + right), c = word_at(bottom), d = word_at(bottom + right);
        *(ap_quad *)out = ap_larger_bytes(ap_larger_bytes(a, b), ap_larger_bytes(c, d));
        top += 4, bottom += 4, out += 4;
      } while (out != pixel_end);
      if (out == end) break;
    }
  }
  return 0;
}
