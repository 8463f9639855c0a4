/* Decimation in time, for the arithmetic that the including file defines. Every rounding is where TFLite Micro has it.
 *
 * A stage joins `radix` transforms of `span` points each. It divides them by the radix, unless the arithmetic
 * NORMALISES the inverse at the end. MULTIPLYING says how the functions that multiply are declared.
 */

typedef struct {
  scalar re, im;
} point;

#define TIMES(a, b) rounded((product)(a) * (b))
#define SHRINK(z, radix) ((z) = NORMALISES ? (z) : scaled(z, LARGEST / (radix)))

static inline point sum(point a, point b) { return (point){plus(a.re, b.re), plus(a.im, b.im)}; }
static inline point gap(point a, point b) { return (point){minus(a.re, b.re), minus(a.im, b.im)}; }
static inline point sum_with_i(point a, point b) { return (point){minus(a.re, b.im), plus(a.im, b.re)}; }
static inline point gap_with_i(point a, point b) { return (point){plus(a.re, b.im), minus(a.im, b.re)}; }
static inline point mirrored(point z) { return (point){z.re, negated(z.im)}; }
MULTIPLYING point scaled(point z, scalar by) { return (point){TIMES(z.re, by), TIMES(z.im, by)}; }

MULTIPLYING point turned(point z, point by) {
  const scalar re = rounded((product)z.re * by.re - (product)z.im * by.im);
  return (point){re, rounded((product)z.re * by.im + (product)z.im * by.re)};
}

static inline void join2(point *z, int32_t span, const point *turns, int32_t turn) {
  point a = z[0], b = z[span];
  SHRINK(a, 2), SHRINK(b, 2);
  b = turned(b, turns[turn]);
  z[0] = sum(a, b);
  z[span] = gap(a, b);
}

static inline void join3(point *z, int32_t span, const point *turns, int32_t turn, point third) {
  point a = z[0], b = z[span], c = z[2 * span];
  SHRINK(a, 3), SHRINK(b, 3), SHRINK(c, 3);
  b = turned(b, turns[turn]);
  c = turned(c, turns[2 * turn]);
  const point both = sum(b, c), across = scaled(gap(b, c), third.im);
  const point middle = {minus(a.re, half_gap(both.re, 0)), minus(a.im, half_gap(both.im, 0))};
  z[0] = sum(a, both);
  z[span] = sum_with_i(middle, across);
  z[2 * span] = gap_with_i(middle, across);
}

/* The quarter turn is at `ahead`, and the three-quarter turn opposite it: which is which gives the direction. */
static inline void join4(point *z, int32_t span, const point *turns, int32_t turn, int32_t ahead) {
  point a = z[0], b = z[span], c = z[2 * span], d = z[3 * span];
  SHRINK(a, 4), SHRINK(b, 4), SHRINK(c, 4), SHRINK(d, 4);
  b = turned(b, turns[turn]);
  c = turned(c, turns[2 * turn]);
  d = turned(d, turns[3 * turn]);
  const point even = sum(a, c), odd = sum(b, d), middle = gap(a, c), across = gap(b, d);
  z[0] = sum(even, odd);
  z[2 * span] = gap(even, odd);
  z[ahead] = sum_with_i(middle, across);
  z[4 * span - ahead] = gap_with_i(middle, across);
}

static inline void join5(point *z, int32_t span, const point *turns, int32_t turn, point fifth, point two_fifths) {
  point v[5];
  for (int32_t i = 0; i < 5; i++) {
    v[i] = z[i * span];
    SHRINK(v[i], 5);
    if (i) v[i] = turned(v[i], turns[i * turn]);
  }
  const point outer = sum(v[1], v[4]), inner = sum(v[2], v[3]);
  const point outer_gap = gap(v[1], v[4]), inner_gap = gap(v[2], v[3]);
  z[0] = sum(v[0], sum(outer, inner));
  point middle = sum(sum(v[0], scaled(outer, fifth.re)), scaled(inner, two_fifths.re));
  point across = sum(scaled(outer_gap, fifth.im), scaled(inner_gap, two_fifths.im));
  z[span] = sum_with_i(middle, across);
  z[4 * span] = gap_with_i(middle, across);
  middle = sum(sum(v[0], scaled(outer, two_fifths.re)), scaled(inner, fifth.re));
  across = gap(scaled(outer_gap, two_fifths.im), scaled(inner_gap, fifth.im));
  z[2 * span] = sum_with_i(middle, across);
  z[3 * span] = gap_with_i(middle, across);
}

static void run_stages(const ap_call *call, const ap_fft *p, point *points) {
  const uint8_t *radices = ap_data(call, p->radices);
  const point *turns = ap_data(call, p->turns), *end = points + p->points;
  for (int32_t span = 1; span < p->points; span *= *radices++) {
    const int32_t radix = *radices, part = p->points / radix, stride = part / span;
    const int32_t ahead = p->is_inverse ? span : 3 * span;
    for (point *group = points; group < end; group += radix * span) {
      point *z = group;
      if (radix == 4) {
        for (int32_t turn = 0; turn < part; turn += stride) join4(z++, span, turns, turn, ahead);
      } else if (radix == 2) {
        for (int32_t turn = 0; turn < part; turn += stride) join2(z++, span, turns, turn);
      } else if (radix == 3) {
        for (int32_t turn = 0; turn < part; turn += stride) join3(z++, span, turns, turn, turns[part]);
      } else {
        for (int32_t turn = 0; turn < part; turn += stride) join5(z++, span, turns, turn, turns[part], turns[2 * part]);
      }
    }
  }
}

/* Bins k and n - k as their mean, and their turned difference. */
static inline void split(point *low, point *high, point turn) {
  point a = *low, b = mirrored(*high);
  SHRINK(a, 2), SHRINK(b, 2);
  *low = sum(a, b);
  *high = turned(gap(a, b), turn);
}

static void place_samples(const ap_call *call, const ap_fft *p, const scalar *in, point *bins) {
  const uint16_t *places = ap_data(call, p->places);
  const int32_t n = p->points, samples = p->samples;
  for (int32_t k = 0; k < n; k++) {
    bins[places[k]] = (point){2 * k < samples ? in[2 * k] : 0, 2 * k + 1 < samples ? in[2 * k + 1] : 0};
  }
}

static void finish_bins(const ap_call *call, const ap_fft *p, point *bins) {
  const point *splits = ap_data(call, p->splits);
  const int32_t n = p->points;
  point level = bins[0];
  SHRINK(level, 2);
  bins[0] = (point){plus(level.re, level.im), 0};
  bins[n] = (point){minus(level.re, level.im), 0};
  for (int32_t k = 1; 2 * k <= n; k++) {
    point even = bins[k], odd = bins[n - k];
    split(&even, &odd, splits[k - 1]);
    bins[k] = (point){half_sum(even.re, odd.re), half_sum(even.im, odd.im)};
    bins[n - k] = (point){half_gap(even.re, odd.re), half_gap(odd.im, even.im)};
  }
}

static void place_bins(const ap_call *call, const ap_fft *p, const point *bins, point *out) {
  const uint16_t *places = ap_data(call, p->places);
  const point *splits = ap_data(call, p->splits);
  const int32_t n = p->points;
  out[0] = (point){plus(bins[0].re, bins[n].re), minus(bins[0].re, bins[n].re)};
  SHRINK(out[0], 2);
  for (int32_t k = 1; 2 * k <= n; k++) {
    point even = bins[k], odd = bins[n - k];
    split(&even, &odd, splits[k - 1]);
    out[places[k]] = sum(even, odd);
    out[places[n - k]] = mirrored(gap(even, odd));
  }
}

static void finish_samples(const ap_fft *p, point *out) {
  const scalar length = (scalar)(2 * p->points);
  for (int32_t k = 0; NORMALISES && k < p->points; k++) out[k] = (point){out[k].re / length, out[k].im / length};
}

static int transform(const ap_call *call) {
  const ap_fft *p = call->params;
  const scalar *in = ap_row(call, 0, 0);
  point *out = ap_row(call, 1, 0);
  for (int32_t frame = 0; frame < p->frames; frame++, in += p->samples, out += p->points + !p->is_inverse) {
    if (p->is_inverse) {
      place_bins(call, p, (const point *)in, out);
    } else {
      place_samples(call, p, in, out);
    }
    run_stages(call, p, out);
    if (p->is_inverse) {
      finish_samples(p, out);
    } else {
      finish_bins(call, p, out);
    }
  }
  return 0;
}
