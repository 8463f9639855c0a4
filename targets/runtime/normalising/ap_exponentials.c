#include "ap_exponentials.h"

/* This many terms cannot take a sum below 2^31 past 2^32. */
enum { SAFE_TERMS = 4096 };

#include "ap_exponentials_loops.h"

uint32_t ap_largest_byte(const uint8_t *in, int32_t depth, uint32_t flip) { return largest_byte(in, depth, flip); }

uint32_t ap_sum_exponentials(const uint32_t *table, const uint8_t *in, int32_t depth, uint32_t largest) {
  uint32_t sum = 0;
  for (int32_t count; depth > 0; depth -= count, in += count) {
    count = depth < SAFE_TERMS ? depth : SAFE_TERMS;
    sum = add_terms(sum, table, in, count, largest);
    if (sum > INT32_MAX) return INT32_MAX;
  }
  return sum;
}
