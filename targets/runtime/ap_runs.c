#include "ap_runs.h"

/* For a size known when compiling, this is a load and a store on processors that allow unaligned access. */
#if defined(__GNUC__)
#define AP_MOVE(to, from, size_bytes) __builtin_memcpy(to, from, size_bytes)
#else
#define AP_MOVE(to, from, size_bytes) ap_copy_bytes(to, from, size_bytes)
#endif

/* The pointers move on only if another turn follows, so they never leave their operands. */
#define AP_EACH_RUN(statements) \
  for (;;) {                    \
    statements;                 \
    if (--left == 0) return;    \
    from += source_stride;      \
    to += target_stride;        \
  }

/* A run whose size is no multiple of its moves ends in one that overlaps the move before. */
void ap_copy_runs(uint8_t *to, const uint8_t *from, const ap_loop *loop, int32_t run_bytes, int32_t advance) {
  const int32_t source_stride = loop->source_stride, target_stride = loop->target_stride;
  int32_t left = loop->times;
  if (run_bytes > AP_BLOCK_BYTES) {
    const int32_t last = run_bytes - AP_BLOCK_BYTES, last_read = advance ? last : 0;
    AP_EACH_RUN({
      const uint8_t *block = from;
      for (uint8_t *next = to; next < to + last; next += AP_BLOCK_BYTES, block += advance) {
        AP_MOVE(next, block, AP_BLOCK_BYTES);
      }
      AP_MOVE(to + last, from + last_read, AP_BLOCK_BYTES);
    })
  }
  if (run_bytes > 8) AP_EACH_RUN(AP_MOVE(to, from, 8); AP_MOVE(to + run_bytes - 8, from + run_bytes - 8, 8))
  if (run_bytes > 4) AP_EACH_RUN(AP_MOVE(to, from, 4); AP_MOVE(to + run_bytes - 4, from + run_bytes - 4, 4))
  if (run_bytes == 4) AP_EACH_RUN(AP_MOVE(to, from, 4))
  if (run_bytes == 3) AP_EACH_RUN(AP_MOVE(to, from, 2); to[2] = from[2])
  if (run_bytes == 2) AP_EACH_RUN(AP_MOVE(to, from, 2))
  AP_EACH_RUN(*to = *from)
}
