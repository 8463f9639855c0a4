#include "ap_history.h"

#define AP_PHASE(ring, arena) (*(uint32_t *)(void *)ap_place(arena, (ring)->phase))

static uint32_t ahead(const ap_history_ring *ring, ap_memory arena, uint32_t distance_bytes) {
  const uint32_t place = AP_PHASE(ring, arena) + distance_bytes;
  return place < ring->size_bytes ? place : place - ring->size_bytes;
}

void *ap_row(const ap_call *call, int operand, int32_t y) {
  const ap_operand *place = call->operands + operand;
  if (place->space == AP_SPLICE) {
    const ap_splice *splice = ap_rows_of(call, place);
    const uint32_t within = (uint32_t)y - splice->row;
    if (within < splice->rows) {
      const ap_memory arena = call->session->arena;
      const uint32_t distance = ahead(&splice->ring, arena, splice->start + within * place->row_stride);
      return ap_place(arena, splice->ring.offset) + distance;
    }
    if ((uint32_t)y >= splice->row) y -= (int32_t)splice->rows;
    place = &splice->own;
  }
  return ap_own_row(call, place, y);
}

void ap_turn_history(const ap_session *session) {
  const ap_history *history = ap_at(session->image, ((const ap_model *)session->image)->history);
  const ap_history_ring *ring = ap_at(session->image, history->rings);
  for (uint32_t left = history->ring_count; left > 0; left--, ring++) {
    AP_PHASE(ring, session->arena) = ahead(ring, session->arena, ring->turn_bytes);
  }
}

/* While the input is constant, a tensor repeats after every hop. So a ring is right once its newest bytes are, and
 * each run makes those right in at least one more ring. Every phase is still 0. After so many runs, this prepares the
 * next and gives its program, or 0 if there have been enough. */
ap_constant ap_prime_history(const ap_session *session, uint32_t runs) {
  const ap_model *model = session->image;
  if (!model->history) return 0;
  const ap_history *history = ap_at(model, model->history);
  const ap_history_ring *ring = ap_at(model, history->rings);
  for (uint32_t left = runs ? history->ring_count : 0; left > 0; left--, ring++) {
    uint8_t *bytes = ap_place(session->arena, ring->offset);
    for (uint32_t i = ring->size_bytes - ring->turn_bytes; i-- > 0;) bytes[i] = bytes[i + ring->turn_bytes];
  }
  if (runs == history->ring_count) return 0;
  ap_set_variable(model, &history->zeros, session->arena);
  return history->primer;
}
