/* The loops of `ap_copy_runs`, around any instruction set's moves. */
#ifndef AP_RUNS_EACH_H
#define AP_RUNS_EACH_H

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

#endif
