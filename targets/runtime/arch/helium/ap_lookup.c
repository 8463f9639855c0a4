#include "ap_lookup.h"

static void look_up(const ap_call *call, const void *from, void *to) {
  const ap_lookup_params *p = call->params;
  const uint8_t *table = ap_data(call, p->table), *in = from;
  uint8_t *out = to;
  __asm__ volatile(
      "dlstp.8 lr, %[count]\n"
      "1: vldrb.u8 q0, [%[in]], #16\n"
      "vldrb.u8 q1, [%[table], q0]\n"
      "vstrb.8 q1, [%[out]], #16\n"
      "letp lr, 1b"
      : [in] "+r"(in), [out] "+r"(out)
      : [count] "r"(p->count), [table] "r"(table)
      : "lr", "q0", "q1", "memory");
}

int ap_lookup(const ap_call *call) { return ap_map_rows(call, look_up); }
