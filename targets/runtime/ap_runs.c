#include "ap_runs.h"

#include "ap_config.h"

#if AP_CPU_CORTEX_M55
#include <arm_mve.h>
#define AP_MOVE_VECTOR(to, from, size_bytes) vstrbq_u8(to, vldrbq_u8(from))
#endif

/* For a size known when compiling, these are loads and stores: of words wherever alignment or the processor allows. */
#if defined(__GNUC__)
#define AP_MOVE(to, from, size_bytes) __builtin_memcpy(to, from, size_bytes)
#define AP_ALIGNED(pointer) __builtin_assume_aligned(pointer, 4)
#else
#define AP_MOVE(to, from, size_bytes) ap_copy_bytes(to, from, size_bytes)
#define AP_ALIGNED(pointer) (pointer)
#endif
#define AP_MOVE_WORDS(to, from, size_bytes) AP_MOVE(AP_ALIGNED(to), AP_ALIGNED(from), size_bytes)

/* Returns after the last run. The pointers move on only if another follows, so they stay in their operands. */
#define AP_EACH_RUN(statements)                   \
  do {                                            \
    statements;                                   \
    while (--left) {                              \
      from += source_stride, to += target_stride; \
      statements;                                 \
    }                                             \
    return;                                       \
  } while (0)

/* A run whose size is no multiple of its moves ends in one that overlaps the move before. */
#define AP_EACH_LONG_RUN(move)                                                              \
  for (const int32_t last = run_bytes - AP_BLOCK_BYTES, last_read = advance ? last : 0;;) { \
    const uint8_t *block = from;                                                            \
    uint8_t *next = to, *const end = to + last;                                             \
    do {                                                                                    \
      move(next, block, AP_BLOCK_BYTES);                                                    \
      next += AP_BLOCK_BYTES, block += advance;                                             \
    } while (next < end);                                                                   \
    move(end, from + last_read, AP_BLOCK_BYTES);                                            \
    if (--left == 0) return;                                                                \
    from += source_stride, to += target_stride;                                             \
  }

void ap_copy_runs(uint8_t *to, const uint8_t *from, const ap_loop *loop, int32_t run_bytes, int32_t advance) {
  const int32_t source_stride = loop->source_stride, target_stride = loop->target_stride;
  int32_t left = loop->times;
#if AP_CPU_CORTEX_M55
  if (run_bytes > AP_BLOCK_BYTES) AP_EACH_LONG_RUN(AP_MOVE_VECTOR)
  if (run_bytes > 1) {
    const mve_pred16_t lanes = vctp8q((uint32_t)run_bytes);
    AP_EACH_RUN(vstrbq_p_u8(to, vldrbq_z_u8(from, lanes), lanes));
  }
#else
  if (((uintptr_t)to | (uintptr_t)from | (uint32_t)(source_stride | target_stride | run_bytes)) % 4 == 0) {
    if (run_bytes > AP_BLOCK_BYTES) AP_EACH_LONG_RUN(AP_MOVE_WORDS)
    if (run_bytes == 16) AP_EACH_RUN(AP_MOVE_WORDS(to, from, 16));
    if (run_bytes == 12) AP_EACH_RUN(AP_MOVE_WORDS(to, from, 12));
    if (run_bytes == 8) AP_EACH_RUN(AP_MOVE_WORDS(to, from, 8));
    AP_EACH_RUN(AP_MOVE_WORDS(to, from, 4));
  }
  if (run_bytes > AP_BLOCK_BYTES) AP_EACH_LONG_RUN(AP_MOVE)
  if (run_bytes > 8) AP_EACH_RUN(AP_MOVE(to, from, 8); AP_MOVE(to + run_bytes - 8, from + run_bytes - 8, 8));
  if (run_bytes >= 4) AP_EACH_RUN(AP_MOVE(to, from, 4); AP_MOVE(to + run_bytes - 4, from + run_bytes - 4, 4));
  if (run_bytes == 3) AP_EACH_RUN(AP_MOVE(to, from, 2); to[2] = from[2]);
  if (run_bytes == 2) AP_EACH_RUN(AP_MOVE(to, from, 2));
#endif
  AP_EACH_RUN(*to = *from);
}
