#include "ap_rfft.h"

typedef struct {
  float re, im;
} number;

typedef struct {
  const float *sines;
  int32_t quarter;
} circle;

/* exp(-i * angle), for up to half a turn. */
static inline number turned(circle c, int32_t steps) {
  if (steps <= c.quarter) return (number){c.sines[c.quarter - steps], -c.sines[steps]};
  return (number){-c.sines[steps - c.quarter], -c.sines[2 * c.quarter - steps]};
}

static inline number times(number a, number b) {
  return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Cooley and Tukey's transform, in place, of `count` numbers that lie `stride` apart. */
static void transform(circle c, number *x, int32_t count, int32_t stride) {
  for (int32_t i = 1, reversed = 0; i < count; i++) {
    int32_t bit = count >> 1;
    for (; reversed & bit; bit >>= 1) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) {
      const number held = x[i * stride];
      x[i * stride] = x[reversed * stride];
      x[reversed * stride] = held;
    }
  }
  const int32_t end = count * stride;
  for (int32_t gap = stride, step = 2 * c.quarter; gap < end; gap *= 2, step >>= 1) {
    for (int32_t first = 0, angle = 0; first < gap; first += stride, angle += step) {
      const number turn = turned(c, angle);
      for (int32_t at = first; at < end; at += 2 * gap) {
        const number even = x[at], odd = times(x[at + gap], turn);
        x[at] = (number){even.re + odd.re, even.im + odd.im};
        x[at + gap] = (number){even.re - odd.re, even.im - odd.im};
      }
    }
  }
}

/* Pairs of samples are transformed as `half` complex numbers, and the spectra of the even and odd ones then parted. */
static void transform_real(circle c, const float *in, int32_t samples, number *x, int32_t half) {
  for (int32_t i = 0; i < half; i++) {
    x[i] = (number){2 * i < samples ? in[2 * i] : 0.0f, 2 * i + 1 < samples ? in[2 * i + 1] : 0.0f};
  }
  transform(c, x, half, 1);
  x[half] = x[0];
  const int32_t step = 2 * c.quarter / half;
  for (int32_t low = 0, high = half; low <= high; low++, high--) {
    const number a = x[low], b = x[high];
    const number even = {0.5f * (a.re + b.re), 0.5f * (a.im - b.im)};
    const number odd = times((number){0.5f * (a.im + b.im), 0.5f * (b.re - a.re)}, turned(c, low * step));
    x[high] = (number){even.re - odd.re, odd.im - even.im};
    x[low] = (number){even.re + odd.re, even.im + odd.im};
  }
}

static void transform_planes(const ap_call *call, const void *from, void *to) {
  const ap_rfft_params *p = call->params;
  const circle c = {ap_data(call, p->sines), p->quarter};
  const int32_t columns = p->width / 2 + 1;
  for (int32_t plane = 0; plane < p->planes; plane++) {
    const float *in = (const float *)from + plane * p->in_height * p->in_width;
    number *out = (number *)to + plane * p->height * columns;
    for (int32_t y = 0; y < p->height; y++) {
      const int32_t samples = y < p->in_height ? p->in_width : 0;
      transform_real(c, in + y * samples, samples, out + y * columns, columns - 1);
    }
    for (int32_t x = 0; p->height > 1 && x < columns; x++) transform(c, out + x, p->height, columns);
  }
}

int ap_rfft(const ap_call *call) { return ap_map_rows(call, transform_planes); }
