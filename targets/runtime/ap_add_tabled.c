#include "ap_add_tabled.h"

typedef struct {
  const int8_t *linear;
  const uint8_t *tabled;
  const int32_t *terms;
  int32_t slope, offset;
  uint32_t mask; /* 0 if the tabled input stands still, so that `terms` is the one entry it selects */
} operands;

#if AP_CPU_CORTEX_M55

#define LOOP(square)                                                                                    \
  __asm__ volatile("ldm %[operands], {r0-r3, r8, r9}\n"                                                 \
                   "vdup.32 q3, r8\n"                                                                   \
                   "vdup.32 q4, r9\n" AP_NARROWING_LOOP_START                                           \
                   "vldrb.u32 q1, [r1], #4\n"                                                           \
                   "vand q1, q1, q4\n"                                                                  \
                   "vldrw.u32 q0, [r2, q1, uxtw #2]\n"                                                  \
                   "vadd.i32 q0, q0, q3\n"                                                              \
                   "vldrb.s32 q1, [r0], #4\n"                                                           \
                   "vmla.s32 q0, q1, r3\n" square AP_NARROWING_LOOP_END                                 \
                   : [out] "+&l"(out)                                                                   \
                   : [count] "r"(p->walk.count), [narrowing] "r"(&p->narrowing), [operands] "r"(&in)    \
                   : "r0", "r1", "r2", "r3", "q3", "q4", AP_NARROWING_CLOBBERS)

static inline void combine(const ap_add_tabled_params *p, operands in, int8_t *out) {
  if (p->squares) {
    LOOP("vmul.i32 q0, q0, q0\n");
  } else {
    LOOP("");
  }
}

#else

static inline void combine(const ap_add_tabled_params *p, operands in, int8_t *out) {
  const ap_narrowing narrowing = p->narrowing;
  const int squares = p->squares;
  const int8_t *end = out + p->walk.count;
  do {
    int32_t sum = *in.linear++ * in.slope + in.offset + in.terms[*in.tabled++ & in.mask];
    *out++ = ap_narrow(narrowing, sum * (squares ? 2 * sum : 2));
  } while (out != end);
}

#endif

static int add(const void *params, const void *a, const void *b, const void *image, void *out) {
  const ap_add_tabled_params *p = params;
  const int32_t *terms = (const void *)((const uint8_t *)image + p->terms);
  operands in = {p->tabled ? a : b, p->tabled ? b : a, terms, p->slope, 0, 255};
  if (!p->walk.input[p->tabled].step) {
    in.terms += *in.tabled, in.mask = 0, in.tabled = (const uint8_t *)in.linear;
  } else if (!p->walk.input[!p->tabled].step) {
    in.offset = *in.linear * in.slope, in.slope = 0, in.linear = (const int8_t *)in.tabled;
  }
  combine(p, in, out);
  return 0;
}

int ap_add_tabled(const ap_call *call) { return ap_broadcast_spans(call, add); }
