#include "ap_runs.h"

#include "ap_runs_each.h"

/* For a size known when compiling, these are loads and stores: of words wherever alignment or the processor allows. */
#if defined(__GNUC__)
#define AP_MOVE_ANY(to, from, size_bytes) __builtin_memcpy(to, from, size_bytes)
#define AP_ALIGNED(pointer) __builtin_assume_aligned(pointer, 4)
#else
#define AP_MOVE_ANY(to, from, size_bytes) ap_copy_bytes(to, from, size_bytes)
#define AP_ALIGNED(pointer) (pointer)
#endif
#define AP_MOVE_WORDS(to, from, size_bytes) AP_MOVE_ANY(AP_ALIGNED(to), AP_ALIGNED(from), size_bytes)

#if defined(AP_AVOIDS_UNALIGNED)
#define AP_MOVE(to, from, size_bytes) \
  for (int i = 0; i < (size_bytes); i++) ((volatile uint8_t *)(to))[i] = (from)[i]
#else
#define AP_MOVE AP_MOVE_ANY
#endif

void ap_copy_runs(uint8_t *to, const uint8_t *from, const ap_loop *loop, int32_t run_bytes, int32_t advance) {
  const int32_t source_stride = loop->source_stride, target_stride = loop->target_stride;
  int32_t left = loop->times;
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
  AP_EACH_RUN(*to = *from);
}
