#include "ap_move.h"

/* Where in its source tensor a piece starts to read for a unit; negative if it has no part in that unit. */
static int32_t source_position(const ap_piece *piece, int32_t unit) {
  const ap_loop *loop = (const ap_loop *)(piece + 1);
  int32_t position = piece->source_offset;
  unit -= piece->first_unit;
  if (unit < 0) return -1;
  for (int32_t left = piece->outer_loops; left > 0; left--, loop++) {
    int32_t turn = unit / loop->target_stride;
    if (turn >= loop->times) return -1;
    unit -= turn * loop->target_stride;
    position += turn * loop->source_stride;
  }
  return unit ? -1 : position;
}

static void look_up_runs(uint8_t *to, const uint8_t *from, const ap_loop *loop, int32_t run_bytes,
                         const uint8_t *table) {
  for (int32_t turn = 0; turn < loop->times; turn++) {
    const uint8_t *run = from + turn * loop->source_stride;
    uint8_t *next = to + turn * loop->target_stride;
    for (const uint8_t *end = run + run_bytes; run != end; run++) *next++ = table[*run];
  }
}

/* A line is one pass of the innermost loop. Its number holds the turns of the other loops as digits. */
static void move_within_row(uint8_t *to, const uint8_t *from, const ap_piece *piece) {
  const ap_loop *innermost = (const ap_loop *)(piece + 1) + piece->outer_loops;
  int32_t source = 0, target = 0;
  for (int32_t line = 1;; line++) {
    if (piece->method == AP_MOVE_LOOK_UP) {
      const uint8_t *table = (const uint8_t *)(innermost + piece->inner_loops);
      look_up_runs(to + target, from + source, innermost, piece->run_bytes, table);
    } else {
      ap_copy_runs(to + target, from + source, innermost, piece->run_bytes, piece->method);
    }
    if (line == piece->lines) return;
    source = target = 0;
    const ap_loop *loop = innermost + 1;
    for (int32_t rest = line; rest; rest /= loop++->times) {
      source += rest % loop->times * loop->source_stride;
      target += rest % loop->times * loop->target_stride;
    }
  }
}

int ap_move(const ap_call *call) {
  const ap_move_params *p = call->params;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    uint8_t *out = ap_row(call, p->target, unit);
    const ap_piece *piece = ap_data(call, p->pieces);
    for (int32_t left = p->piece_count; left > 0; left--) {
      int32_t position = source_position(piece, unit);
      if (position >= 0) {
        const uint8_t *in = ap_row(call, piece->operand, position / piece->row_bytes);
        move_within_row(out + piece->target_offset, in + position % piece->row_bytes, piece);
      }
      piece = (const ap_piece *)((const int32_t *)(piece + 1) + piece->words_after);
    }
  }
  return 0;
}
