#include "ap_detect.h"

#include "ap_element.h"

enum { BOXES, SCORES, ANCHORS, FOUND_BOXES, FOUND_CLASSES, FOUND_SCORES, FOUND_COUNT, EARLIER };
enum { Y, X, AXES };

typedef struct {
  float low[AXES], high[AXES];
} box;

typedef struct {
  float score;
  int32_t index;
} candidate;

typedef struct {
  const ap_detect_params *p;
  const void *encodings, *scores, *anchors;
  box *kept;
  candidate *ranked;
  box *found_boxes;
  float *found_classes, *found_scores;
  int32_t found;
} detector;

static inline float value_at(const ap_detect_values *form, const void *values, int32_t row, int32_t column) {
  const int32_t at = row * form->width + column;
  if (form->type == AP_TYPE_FLOAT32) return ((const float *)values)[at];
  const int32_t stored = form->type == AP_TYPE_INT8 ? ((const int8_t *)values)[at] : ((const uint8_t *)values)[at];
  return (float)(stored - form->zero_point) * form->scale;
}

/* The background, if it has a score, comes first. */
static inline float score_of(const detector *d, int32_t index, int32_t label) {
  return value_at(&d->p->scores, d->scores, index, d->p->scores.width - d->p->classes + label);
}

/* To within a unit in the last place of a double, and beyond the range of a float either way. */
static double exponential(double x) {
  static const double inverse_factorials[] = {
      1.0 / 6227020800.0, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040,
      1.0 / 720,          1.0 / 120,       1.0 / 24,       1.0 / 6,       1.0 / 2,      1.0,         1.0};
  const double log2_high = 0x1.62e42feep-1, log2_low = 0x1.a39ef35793c76p-33, limit = 700;
  if (x != x) return x;
  x = x < -limit ? -limit : x > limit ? limit : x;
  const int32_t twos = (int32_t)(x * 0x1.71547652b82fep0 + (x < 0 ? -0.5 : 0.5));
  const double rest = x - twos * log2_high - twos * log2_low;
  double series = 0;
  for (size_t i = 0; i < sizeof inverse_factorials / sizeof(double); i++) {
    series = series * rest + inverse_factorials[i];
  }
  const union {
    uint64_t bits;
    double value;
  } power = {(uint64_t)(twos + 1023) << 52};
  return series * power.value;
}

/* In doubles, as TFLite Micro does it. */
static void decode(const detector *d, int32_t index, box *to) {
  const ap_detect_params *p = d->p;
  for (int32_t axis = Y; axis < AXES; axis++) {
    const double shift = (double)value_at(&p->boxes, d->encodings, index, axis) / (double)p->divisors[axis];
    const double growth =
        (double)value_at(&p->boxes, d->encodings, index, AXES + axis) / (double)p->divisors[AXES + axis];
    const double size = (double)value_at(&p->anchors, d->anchors, index, AXES + axis);
    const float centre = (float)(shift * size + (double)value_at(&p->anchors, d->anchors, index, axis));
    const float half = (float)(0.5 * exponential(growth) * size);
    to->low[axis] = centre - half;
    to->high[axis] = centre + half;
  }
}

static float area(const box *a) { return (a->high[Y] - a->low[Y]) * (a->high[X] - a->low[X]); }

static float shared_length(const box *a, const box *b, int32_t axis) {
  const float low = a->low[axis] < b->low[axis] ? b->low[axis] : a->low[axis];
  const float high = b->high[axis] < a->high[axis] ? b->high[axis] : a->high[axis];
  return high - low < 0 ? 0 : high - low;
}

/* Whether kept box `last` overlaps one before it: by the area that they share, over the area that they cover. */
static int is_suppressed(const detector *d, int32_t last) {
  const box *b = d->kept + last;
  for (const box *a = d->kept; a < b; a++) {
    const float shared = shared_length(a, b, Y) * shared_length(a, b, X);
    if (shared > 0 && shared / (area(a) + area(b) - shared) > d->p->most_overlap) return 1;
  }
  return 0;
}

static inline int follows(float score, int32_t index, candidate earlier) {
  return earlier.index < 0 || score < earlier.score || (score == earlier.score && index > earlier.index);
}

/* Ranks the best boxes that follow `last`, by their best score among classes `first` up to `end`. */
static int32_t rank(const detector *d, int32_t first, int32_t end, candidate last) {
  const ap_detect_params *p = d->p;
  candidate *ranked = d->ranked;
  int32_t count = 0;
  for (int32_t index = 0; index < p->count; index++) {
    float best = score_of(d, index, first);
    for (int32_t label = first + 1; label < end; label++) {
      const float score = score_of(d, index, label);
      if (score > best) best = score;
    }
    if (!(best >= p->least_score) || (count == p->most_ranked && best <= ranked[count - 1].score)) continue;
    if (!follows(best, index, last)) continue;
    count += count < p->most_ranked;
    int32_t place = count - 1;
    for (; place && ranked[place - 1].score < best; place--) ranked[place] = ranked[place - 1];
    ranked[place] = (candidate){best, index};
  }
  return count;
}

static void put(detector *d, int32_t place, const box *corners, float label, float score) {
  ap_copy_bytes(d->found_boxes + place, corners, sizeof *corners);
  d->found_classes[place] = label;
  d->found_scores[place] = score;
}

/* Gives a box with its best classes. */
static void append(detector *d, const box *corners, int32_t index) {
  candidate last = {0, -1};
  for (int32_t nth = 0; nth < d->p->classes_per_box; nth++) {
    candidate best = {0, -1};
    for (int32_t label = 0; label < d->p->classes; label++) {
      const float score = score_of(d, index, label);
      if (follows(score, label, last) && (best.index < 0 || score > best.score)) best = (candidate){score, label};
    }
    put(d, d->found * d->p->places_per_box + nth, corners, (float)best.index, best.score);
    last = best;
  }
  d->found++;
}

/* Gives a box of one class, among those of the others. The worst may drop off the end. */
static void insert(detector *d, const box *corners, int32_t label, float score) {
  d->found += d->found < d->p->most_detections;
  int32_t place = d->found - 1;
  for (; place && d->found_scores[place - 1] < score; place--) {
    put(d, place, d->found_boxes + place - 1, d->found_classes[place - 1], d->found_scores[place - 1]);
  }
  put(d, place, corners, (float)label, score);
}

static void select_boxes(detector *d, int32_t first, int32_t end) {
  const ap_detect_params *p = d->p;
  candidate last = {0, -1};
  int32_t kept = 0, count;
  do {
    count = rank(d, first, end, last);
    for (int32_t nth = 0; nth < count; nth++) {
      last = d->ranked[nth];
      if (d->found == p->most_detections && last.score <= d->found_scores[d->found - 1]) return;
      decode(d, last.index, d->kept + kept);
      if (is_suppressed(d, kept)) continue;
      if (p->by_class) {
        insert(d, d->kept + kept, first, last.score);
      } else {
        append(d, d->kept + kept, last.index);
      }
      if (++kept == p->most_kept) return;
    }
  } while (count == p->most_ranked);
}

enum { CLEAR, RECALL, REMEMBER };

/* The places that an inference does not fill are 0 by class, and otherwise stay as they were. */
static void carry(const ap_call *call, int32_t way) {
  const ap_detect_params *p = call->params;
  size_t start = 0;
  for (int32_t operand = FOUND_BOXES; operand < FOUND_COUNT; operand++) {
    const size_t size_bytes = (size_t)p->places * (operand == FOUND_BOXES ? sizeof(box) : sizeof(float));
    void *output = ap_row(call, operand, 0);
    if (way == CLEAR) {
      ap_fill_bytes(output, 0, size_bytes);
    } else {
      void *earlier = (uint8_t *)ap_row(call, EARLIER, 0) + start;
      ap_copy_bytes(way == RECALL ? output : earlier, way == RECALL ? earlier : output, size_bytes);
    }
    start += size_bytes;
  }
}

int ap_detect(const ap_call *call) {
  const ap_detect_params *p = call->params;
  detector d = {p,
                ap_row(call, BOXES, 0),
                ap_row(call, SCORES, 0),
                ap_row(call, ANCHORS, 0),
                call->scratch,
                (candidate *)((box *)call->scratch + p->most_kept),
                ap_row(call, FOUND_BOXES, 0),
                ap_row(call, FOUND_CLASSES, 0),
                ap_row(call, FOUND_SCORES, 0),
                0};
  carry(call, p->by_class ? CLEAR : RECALL);
  const int32_t together = p->by_class ? 1 : p->classes;
  for (int32_t first = 0; first < p->classes; first += together) select_boxes(&d, first, first + together);
  if (!p->by_class) carry(call, REMEMBER);
  *(float *)ap_row(call, FOUND_COUNT, 0) = (float)d.found;
  return 0;
}
