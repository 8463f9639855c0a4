#include "ap_math.h"

#include "ap_float_bits.h"

#define SIGN 0x80000000u
#define INFINITE 0x7F800000u
#define NOT_A_NUMBER 0x7FC00000u
#define UNIT 0x00800000u       /* the leading bit of a significand */
#define ALL_WHOLE 0x4B000000u  /* 2^23, from which every float is a whole number */
#define LN2_HIGH 0.693359375f  /* of nine bits, so that its multiples are exact */
#define LN2_LOW -2.12194440e-4f

static inline uint32_t size_of(float x) { return ap_bits_of(x) & ~SIGN; }
static inline float magnitude(float x) { return ap_float_of(size_of(x)); }
static inline float signed_as(float x, float model) { return ap_float_of(ap_bits_of(x) | (ap_bits_of(model) & SIGN)); }
static inline float two_to(int32_t power) { return ap_float_of((uint32_t)(power + 127) << 23); }

/* The first twelve bits, so that the product of two such values is exact. */
static inline float head_of(float x) { return ap_float_of(ap_bits_of(x) & 0xFFFFF000u); }

/* Of a finite size other than 0, which is significand * 2^(exponent - 150). */
static inline uint32_t significand_of(uint32_t size, int32_t *exponent) {
  *exponent = (int32_t)(size >> 23);
  if (*exponent) return (size & (UNIT - 1)) | UNIT;
  for (*exponent = 1; size < UNIT; size <<= 1) --*exponent;
  return size;
}

/* Rounding */

static inline float truncated(float x) { return size_of(x) < ALL_WHOLE ? signed_as((float)(int32_t)x, x) : x; }

float ap_floorf(float x) {
  const float whole = truncated(x);
  return whole > x ? whole - 1 : whole;
}

float ap_ceilf(float x) { return -ap_floorf(-x); }

float ap_nearbyintf(float x) {
  if (size_of(x) >= ALL_WHOLE) return x;
  const int32_t whole = (int32_t)magnitude(x);
  const float rest = magnitude(x) - (float)whole;
  return signed_as((float)(whole + (rest > 0.5f || (rest == 0.5f && whole % 2))), x);
}

float ap_fmodf(float x, float y) {
  if (!size_of(y) || size_of(y) > INFINITE || size_of(x) >= INFINITE) return ap_float_of(NOT_A_NUMBER);
  if (size_of(x) < size_of(y)) return x;
  int32_t from, to;
  uint32_t rest = significand_of(size_of(x), &from);
  const uint32_t divisor = significand_of(size_of(y), &to);
  for (rest %= divisor; from > to;) {
    const int32_t step = from - to < 8 ? from - to : 8;
    rest = (rest << step) % divisor;
    from -= step;
  }
  const int32_t half = (to - 150) / 2;
  return signed_as((float)rest * two_to(half) * two_to(to - 150 - half), x);
}

/* An instruction wherever there is a floating-point unit, which is the build's choice and not the plan's. */
float ap_sqrtf(float x) {
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
  __asm__("vsqrt.f32 %0, %0" : "+t"(x));
  return x;
#elif defined(__GNUC__) && defined(__aarch64__)
  __asm__("fsqrt %s0, %s0" : "+w"(x));
  return x;
#elif defined(__GNUC__) && defined(__riscv_flen)
  __asm__("fsqrt.s %0, %0" : "+f"(x));
  return x;
#elif defined(__GNUC__) && defined(__SSE__)
  __asm__("sqrtss %0, %0" : "+x"(x));
  return x;
#else
  if (!size_of(x) || ap_bits_of(x) == INFINITE) return x;
  if (ap_bits_of(x) > INFINITE) return ap_float_of(NOT_A_NUMBER);
  int32_t exponent;
  uint32_t rest = significand_of(ap_bits_of(x), &exponent), root = 0;
  rest <<= exponent % 2 ? 1 : 2;
  for (uint32_t bit = 2 * UNIT; bit; bit >>= 1, rest <<= 1) { /* a bit more than is kept; there are no ties */
    const uint32_t trial = 2 * root + bit;
    if (trial <= rest) rest -= trial, root += bit;
  }
  return ap_float_of(((uint32_t)((exponent + 127) / 2 - 1) << 23) + (root + 1) / 2);
#endif
}

/* Exponentials */

/* e^r - 1 by its series, for r within ln(2) / 2 of 0. */
static inline float growth(float r) {
  const float late = 1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040));
  return r + r * r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * late)));
}

static inline int32_t doublings_in(float x) { return (int32_t)(x * 1.44269504f + 256.5f) - 256; }

/* factor * e^(high + low) */
static inline float exponential(float high, float low, float factor) {
  const float x = high + low;
  if (size_of(x) > ap_bits_of(105.0f)) return size_of(x) > INFINITE ? x : x < 0 ? 0 : ap_float_of(INFINITE);
  const int32_t power = doublings_in(x), half = power / 2;
  const float r = (high - (float)power * LN2_HIGH) + (low - (float)power * LN2_LOW);
  return (1 + growth(r)) * factor * two_to(half) * two_to(power - half);
}

float ap_expf(float x) {
  if (size_of(x) > ap_bits_of(86.0f)) return exponential(x, 0, 1);
  const int32_t power = doublings_in(x);
  const float near_one = 1 + growth(x - (float)power * LN2_HIGH - (float)power * LN2_LOW);
  return ap_float_of(ap_bits_of(near_one) + ((uint32_t)power << 23));
}

float ap_expm1f(float x) {
  if (size_of(x) < ap_bits_of(0.34f)) return signed_as(growth(x), x);
  if (size_of(x) > ap_bits_of(17.0f)) return ap_expf(x) - 1;
  const int32_t power = doublings_in(x);
  return two_to(power) * growth(x - (float)power * LN2_HIGH - (float)power * LN2_LOW) + (two_to(power) - 1);
}

float ap_tanhf(float x) {
  if (size_of(x) > ap_bits_of(9.1f)) return size_of(x) > INFINITE ? x : signed_as(1, x);
  const float grown = ap_expm1f(2 * magnitude(x));
  return signed_as(grown / (grown + 2), x);
}

static inline float polynomial(const float *terms, int count, float x) {
  float sum = terms[--count];
  while (count) sum = sum * x + terms[--count];
  return sum;
}

/* Both polynomials interpolate at Chebyshev's nodes: erf(x) / x - 1 in x^2, and erfc(x) e^(x^2) / t in t - 1/2. */
float ap_erfcf(float x) {
  static const float inner[6] = {
      1.28379166e-01f, -3.76126200e-01f, 1.12833865e-01f, -2.68351138e-02f, 5.11533208e-03f,
      -6.75647985e-04f};
  static const float outer[9] = {
      5.10791361e-01f, 6.87160671e-01f, 5.58943152e-01f, 1.45771563e-01f, -1.71998367e-01f,
      -1.03765585e-01f, 9.63586643e-02f, 5.40719368e-02f, -5.72706312e-02f};
  const float size = magnitude(x);
  if (size < 0.75f) return (1 - x) - x * polynomial(inner, 6, x * x);
  if (size > 10.1f) return x < 0 ? 2 : 0;
  const float t = 2 / (2 + size), head = head_of(size);
  const float tail = exponential(-head * head, (head - size) * (head + size), t * polynomial(outer, 9, t - 0.5f));
  return x < 0 ? 2 - tail : tail;
}

/* Logarithms */

/* A finite size other than 0 as 2^power * (1 + result), with 1 + result between the roots of 1/2 and 2. */
static inline float excess_of(uint32_t size, float *power) {
  int32_t exponent;
  const uint32_t significand = significand_of(size, &exponent), is_high = significand > 0xB504F3u;
  *power = (float)(exponent - 127 + (int32_t)is_high);
  return ap_float_of(significand + ((126 - is_high) << 23)) - 1;
}

/* ln(1 + f) is s * (2 + this), where s = f / (2 + f). */
static inline float log_series(float s) {
  const float z = s * s;
  return z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7 + z * (2.0f / 9 + z * (2.0f / 11)))));
}

float ap_logf(float x) {
  if (!size_of(x)) return ap_float_of(SIGN | INFINITE);
  if (ap_bits_of(x) >= INFINITE) return ap_bits_of(x) == INFINITE ? x : ap_float_of(NOT_A_NUMBER);
  float power;
  const float f = excess_of(ap_bits_of(x), &power), s = f / (2 + f);
  return power * LN2_HIGH + (f - (s * (f - log_series(s)) - power * LN2_LOW));
}

/* Of a finite size other than 0. The exponent multiplies the logarithm's error, so that is kept in two parts. */
static float raised(uint32_t size, float y) {
  float power;
  const float f = excess_of(size, &power), s = f / (2 + f), s_head = head_of(s), f_head = head_of(f);
  const float s_tail = (f - 2 * s_head - s_head * f_head - s_head * (f - f_head)) / (2 + f);
  const float small = 2 * s_tail + s * log_series(s) + power * LN2_LOW;
  const float head = head_of(power * LN2_HIGH + 2 * s_head + small);
  const float tail = (power * LN2_HIGH - head + 2 * s_head) + small;
  if (size_of(y * head) > ap_bits_of(105.0f)) return ap_expf(y * head);
  return exponential(head_of(y) * head, (y - head_of(y)) * head + y * tail, 1);
}

float ap_powf(float x, float y) {
  if (!size_of(y) || x == 1) return 1;
  if (size_of(x) > INFINITE || size_of(y) > INFINITE) return ap_float_of(NOT_A_NUMBER);
  if (y == 1 || y == 2) return y == 1 ? x : x * x;
  const int is_whole = truncated(y) == y, is_odd = is_whole && size_of(y) < ALL_WHOLE + UNIT && (int32_t)y % 2;
  float result;
  if (magnitude(x) == 1 && is_whole) {
    result = 1;
  } else if (!size_of(x) || size_of(x) == INFINITE || size_of(y) == INFINITE) {
    result = (magnitude(x) > 1) == (y > 0) ? ap_float_of(INFINITE) : 0;
  } else {
    result = x < 0 && !is_whole ? ap_float_of(NOT_A_NUMBER) : raised(size_of(x), y);
  }
  return is_odd ? signed_as(result, x) : result;
}

/* Waves */

/* Takes the nearest number of quarter turns from an angle above 1/2, and adds it to `quarters`. Only 96 bits of 2 / pi
 * matter: earlier ones give whole turns. */
static float reduced(uint32_t size, uint32_t *quarters) {
  static const uint32_t two_over_pi[] = {0,          0xA2F9836E, 0x4E441529, 0xFC2757D1,
                                         0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB};
  const uint32_t first = (size >> 23) - 120, shift = first % 32, *words = two_over_pi + first / 32;
  const uint64_t significand = (size & (UNIT - 1)) | UNIT;
  uint32_t window[3];
  for (int i = 0; i < 3; i++) window[i] = words[i] << shift | words[i + 1] >> 1 >> (31 - shift);
  const uint64_t turns = (significand * window[0] << 32) + significand * window[1] + (significand * window[2] >> 32);
  const uint32_t is_short = (uint32_t)(turns >> 61) & 1;
  const uint64_t rest = is_short ? 0 - (turns << 2) : turns << 2;
  const float angle = ((float)(uint32_t)(rest >> 32) + (float)(uint32_t)rest * 0x1p-32f) * (1.57079633f * 0x1p-32f);
  *quarters += (uint32_t)(turns >> 62) + is_short;
  return is_short ? -angle : angle;
}

/* The sine of an angle's size plus so many quarter turns. */
static float wave(uint32_t size, uint32_t quarters) {
  if (size >= INFINITE) return ap_float_of(NOT_A_NUMBER);
  const float r = size < ap_bits_of(0.785f) ? ap_float_of(size) : reduced(size, &quarters), z = r * r;
  float value;
  if (quarters & 1) {
    value = 1 - z * (0.5f - z * (1.0f / 24 - z * (1.0f / 720 - z * (1.0f / 40320 - z * (1.0f / 3628800)))));
  } else {
    value = r - r * z * (1.0f / 6 - z * (1.0f / 120 - z * (1.0f / 5040 - z * (1.0f / 362880))));
  }
  return quarters & 2 ? -value : value;
}

float ap_sinf(float x) { return wave(size_of(x), ap_bits_of(x) & SIGN ? 2 : 0); }

float ap_cosf(float x) { return wave(size_of(x), 1); }
