#include "ap_max_int8_line.h"

#include "ap_config.h"

static inline int32_t line_maximum(int32_t best, const int8_t *in, int32_t count) {
#if AP_CPU_CORTEX_M55
  __asm__(
      "dlstp.8 lr, %[count]\n"
      "1: vldrb.u8 q0, [%[in]], #16\n"
      "vmaxv.s8 %[best], q0\n"
      "letp lr, 1b"
      : [best] "+&r"(best), [in] "+&r"(in)
      : [count] "r"(count)
      : "lr", "q0", "memory");
#else
  for (const int8_t *const end = in + count; in != end; in++) best = *in > best ? *in : best;
#endif
  return best;
}

static void maximum(const ap_call *call, const void *in, int32_t part, void *out) {
  const ap_max_int8_line_params *p = call->params;
  const int32_t best = line_maximum(part ? *(const int8_t *)call->scratch : p->low, in, p->walk.slices);
  *(int8_t *)(out ? out : call->scratch) = (int8_t)(best < p->high ? best : p->high);
}

int ap_max_int8_line(const ap_call *call) { return ap_reduce_groups(call, maximum); }
