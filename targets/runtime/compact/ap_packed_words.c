#include "ap_packed_words.h"

#include "ap_float_bits.h"

/* What is written here is read as other types, by kernels in other files. */
#if defined(__GNUC__)
typedef uint32_t __attribute__((may_alias)) ap_any_word;
static inline int lowest_bit(uint32_t mask) { return __builtin_ctz(mask); }
#else
typedef uint32_t ap_any_word;
static inline int lowest_bit(uint32_t mask) { return mask & 1 ? 0 : 1 + lowest_bit(mask >> 1); }
#endif

/* The bits of a float from those of a finite float16, whose sign fills the upper half. */
static inline uint32_t widened(uint32_t half) {
  if (half & 0x7C00) return (half << 13 & 0x8FFFE000u) + ((127u - 15) << 23);
  return ap_bits_of((float)(int32_t)(half & 0x3FF) * (1.0f / (1 << 24))) | (half & 0x80000000u);
}

static void halves(const int16_t *half, const int16_t *end, ap_any_word *to) {
  for (; half != end; half += 2, to += 2) {
    const uint32_t first = (uint32_t)half[0], second = (uint32_t)half[1];
    to[0] = widened(first);
    to[1] = widened(second);
  }
}

static void steps(const int8_t *step, const int8_t *end, int32_t offset, float *to) {
  for (; step != end; step += 4, to += 4) {
    const int32_t a = step[0] + offset, b = step[1] + offset, c = step[2] + offset, d = step[3] + offset;
    to[0] = (float)a, to[1] = (float)b, to[2] = (float)c, to[3] = (float)d;
  }
}

static inline uint32_t signed_nibbles(uint32_t word) { return (word & 0x0F0F0F0Fu) + (word & 0x08080808u) * 30; }

static void nibbles(const uint32_t *code, const uint32_t *end, ap_any_word *to) {
  for (; code != end; to += 2) {
    const uint32_t word = *code++;
    to[0] = signed_nibbles(word);
    to[1] = signed_nibbles(word >> 4);
  }
}

static inline void sparse(int format, const uint32_t *code, const uint32_t *end, const void *values, ap_any_word *to) {
  const int32_t words = format == AP_SPARSE_BYTES ? 8 : 32;
  ap_fill_bytes(to, 0, (size_t)((end - code) * words) * sizeof *to);
  for (int32_t taken = 0; code != end; to += words) {
    for (uint32_t mask = *code++; mask; mask &= mask - 1, taken++) {
      const int at = lowest_bit(mask);
      if (format == AP_SPARSE_BYTES) ((uint8_t *)to)[at] = ((const uint8_t *)values)[taken];
      if (format == AP_SPARSE_HALVES) to[at] = widened((uint32_t)((const int16_t *)values)[taken]);
      if (format == AP_SPARSE_WORDS) to[at] = ((const uint32_t *)values)[taken];
    }
  }
}

static inline void tabled(int format, const uint32_t *code, const uint32_t *end, const void *values, int32_t bits,
                          ap_any_word *to) {
  const uint32_t mask = (1u << bits) - 1;
  for (int32_t at = 0, per_word = 32 / bits; code != end;) {
    uint32_t word = *code++;
    for (const int32_t last = at + per_word; at != last; at++, word >>= bits) {
      if (format == AP_TABLED_BYTES) ((uint8_t *)to)[at] = ((const uint8_t *)values)[word & mask];
      if (format == AP_TABLED_WORDS) to[at] = ((const uint32_t *)values)[word & mask];
    }
  }
}

static void tabled_rows(const uint32_t *code, const uint32_t *end, const uint8_t *table, int32_t bits,
                        int32_t row_bytes, uint8_t *to) {
  const uint32_t mask = (1u << bits) - 1;
  for (int32_t left = row_bytes, per_word = 32 / bits; code != end;) {
    uint32_t word = *code++;
    for (const uint8_t *last = to + per_word; to != last; word >>= bits, left--) {
      if (!left) table += mask + 1, left = row_bytes;
      *to++ = table[word & mask];
    }
  }
}

void ap_unpack_words(const ap_call *call, const ap_packed_words *packed, uint32_t *words) {
  const void *codes = ap_data(call, packed->codes), *end = (const uint32_t *)codes + packed->code_words;
  const void *values = ap_data(call, packed->values);
  ap_any_word *to = words;
  switch (packed->format) {
    case AP_HALVES: halves(codes, end, to); break;
    case AP_STEPS: steps(codes, end, packed->offset, (float *)(void *)words); break;
    case AP_NIBBLES: nibbles(codes, end, to); break;
    case AP_SPARSE_BYTES: sparse(AP_SPARSE_BYTES, codes, end, values, to); break;
    case AP_SPARSE_HALVES: sparse(AP_SPARSE_HALVES, codes, end, values, to); break;
    case AP_SPARSE_WORDS: sparse(AP_SPARSE_WORDS, codes, end, values, to); break;
    case AP_TABLED_BYTES: tabled(AP_TABLED_BYTES, codes, end, values, packed->bits, to); break;
    case AP_TABLED_WORDS: tabled(AP_TABLED_WORDS, codes, end, values, packed->bits, to); break;
    default: tabled_rows(codes, end, values, packed->bits, packed->offset, (uint8_t *)words); break;
  }
  for (const uint32_t *patch = ap_data(call, packed->patches); *patch;) {
    const uint32_t run = *patch++;
    for (uint32_t at = run & 0xFFFF, last = at + (run >> 16); at != last; at++) to[at] = *patch++;
  }
}
