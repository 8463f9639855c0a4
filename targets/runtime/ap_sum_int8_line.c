#include "ap_sum_int8_line.h"

#include "ap_packed.h"

static inline uint32_t add_line(uint32_t total, const int8_t *in, int32_t count) {
#if AP_CPU_CORTEX_M55
  __asm__(
      "mov r12, %[total]\n"
      "dlstp.8 lr, %[count]\n"
      "1: vldrb.u8 q0, [%[in]], #16\n"
      "vaddva.s8 r12, q0\n"
      "letp lr, 1b\n"
      "mov %[total], r12"
      : [total] "+&r"(total), [in] "+&r"(in)
      : [count] "r"(count)
      : "r12", "lr", "q0", "memory");
#else
  const int8_t *end = in + count;
  for (const int8_t *fours = in + (count & ~3); in != fours; in += 4) {
#if AP_CPU_CORTEX_M4
    __asm__("usada8 %0, %1, %2, %0" : "+r"(total) : "r"(*(const ap_quad *)in ^ 0x80808080u), "r"(0));
#else
    total += (uint32_t)(in[0] + in[1] + in[2] + in[3]);
#endif
  }
  if (AP_CPU_CORTEX_M4) total -= 128 * (uint32_t)(count & ~3);
  while (in != end) total += (uint32_t)*in++;
#endif
  return total;
}

static void sum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_sum_int8_line_params *p = call->params;
  uint32_t *carried = call->scratch;
  const uint32_t total = add_line(part ? *carried : 0, in, p->walk.slices);
  if (out) {
    *(int8_t *)out = (int8_t)ap_finish_sum(&p->finish, total);
  } else {
    *carried = total;
  }
}

int ap_sum_int8_line(const ap_call *call) { return ap_reduce_groups(call, sum); }
