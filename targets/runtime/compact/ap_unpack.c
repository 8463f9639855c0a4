#include "ap_unpack.h"

#include "ap_apart.h"
#include "ap_runs.h"

typedef char ap_inner_call_fits[sizeof(ap_call) <= AP_INNER_CALL_BYTES ? 1 : -1];

static void copy_plain(const ap_call *call, const ap_plain *plain) {
  if (!plain->source) return;
  ap_copy_run((uint8_t *)call->scratch + plain->place, ap_data(call, plain->source), (int32_t)plain->size_bytes);
}

/* These are kept apart, so that their frames do not lie below the kernel's. */
AP_APART void set_call(const ap_call *call) {
  const ap_unpack_params *p = call->params;
  uint8_t *scratch = call->scratch;
  ap_call *inner = call->scratch;
  *inner = *call;
  inner->base[AP_IMAGE] = scratch;
  inner->operands = (void *)(scratch + AP_INNER_CALL_BYTES);
  inner->scratch = scratch + p->scratch_place;
  copy_plain(call, &p->shared);
}

AP_APART void set_block(const ap_call *call, const ap_block *block) {
  const ap_unpack_params *p = call->params;
  const uint32_t *places = ap_data(call, block->operands);
  const ap_operand *own = call->operands;
  uint8_t *scratch = call->scratch;
  ap_operand *operands = (void *)(scratch + AP_INNER_CALL_BYTES);
  for (int32_t number = 0; number < block->operand_count; number++) {
    operands[number] = places[number] ? (ap_operand){AP_IMAGE, places[number], 0} : *own++;
  }
  ((ap_call *)call->scratch)->params = ap_data(call, block->params);
  copy_plain(call, &block->plain);
  ap_unpack_words(call, &block->packed, (void *)(scratch + p->packed_place));
}

AP_APART void scatter(const ap_call *call, const ap_block *block, int32_t unit) {
  const ap_unpack_params *p = call->params;
  const ap_loop pixels = {p->pixels, block->size_bytes, p->pixel_bytes};
  uint8_t *to = (uint8_t *)ap_row(call, p->output, unit) + block->start_bytes;
  ap_copy_runs(to, (const uint8_t *)call->scratch + p->row_place, &pixels, block->size_bytes, AP_BLOCK_BYTES);
}

int ap_unpack(const ap_call *call) {
  const ap_unpack_params *p = call->params;
  const ap_block *block = ap_data(call, p->blocks);
  ap_call *inner = call->scratch;
  set_call(call);
  do {
    set_block(call, block);
    for (int32_t unit = call->first; unit < call->end; unit++) {
      inner->first = unit * p->span;
      inner->end = (p->row_place ? unit + 1 : call->end) * p->span;
      const int status = call->session->kernels[block->kernel](inner);
      if (status || !p->row_place) return status;
      scatter(call, block, unit);
    }
    block++;
  } while (block[-1].start_bytes + block[-1].size_bytes < p->pixel_bytes);
  return 0;
}
