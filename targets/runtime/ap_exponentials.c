#include "ap_exponentials.h"

uint32_t ap_largest_byte(const ap_exponentials *exp, const uint8_t *in, int32_t depth) {
  const uint8_t *end = in + depth;
  uint32_t largest = 0;
  do {
    uint32_t value = *in++ ^ exp->flip;
    if (value > largest) largest = value;
  } while (in != end);
  return largest;
}

uint32_t ap_sum_exponentials(const ap_exponentials *exp, const int32_t *table, const uint8_t *in, int32_t depth,
                             uint32_t largest) {
  const uint8_t *end = in + depth;
  uint32_t sum = 0;
  do sum += ((uint32_t)ap_exponential(table, exp->last, largest - (*in++ ^ exp->flip)) + (1 << 11)) >> 12;
  while (in != end && sum <= INT32_MAX);
  return sum <= INT32_MAX ? sum : INT32_MAX;
}
