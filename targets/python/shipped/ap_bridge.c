#include "ap_bridge.h"

#include "ap_custom.h"

static int read_row(void *context, size_t row, void *destination) {
  const ap_server *server = context;
  const int status = server->serve(server->context, (intptr_t)row);
  if (!status) ap_copy_bytes(destination, server->row, server->row_bytes);
  return status;
}

int ap_bridge_invoke(const ap_entry *entry, const uint8_t *image, ap_memory arena, ap_server *server) {
  const ap_session session = {image + entry->data_offset, entry->kernels, NULL, arena, read_row, server};
  return server->cursor ? ap_advance(&session, server->cursor) : ap_invoke(&session);
}

static int32_t offset_of(const ap_call *call, int32_t operand) {
  if (operand < 0) return 0;
  const uint8_t *start = ap_row(call, operand, 0);
  if (call->operands[operand].space == AP_IMAGE) return ~(int32_t)(start - call->base[AP_IMAGE]);
  return (int32_t)ap_address(call->session->arena, start);
}

/* The scratch has 8 bytes for each operand, which is room for the record that the loader reads. */
int ap_bridge_custom(const ap_call *call) {
  const ap_custom_params *p = call->params;
  const ap_server *server = call->session->context;
  const int32_t *operands = ap_data(call, p->operands);
  int32_t *record = call->scratch;
  record[0] = p->function;
  for (int32_t slot = 0; slot < p->input_count + p->output_count; slot++) {
    record[1 + slot] = offset_of(call, operands[slot]);
  }
  return server->serve(server->context, ~(intptr_t)ap_address(call->session->arena, record));
}
