#include "ap_custom.h"

static void *address(const ap_call *call, int32_t operand) { return operand < 0 ? NULL : ap_row(call, operand, 0); }

int ap_custom(const ap_call *call) {
  const ap_custom_params *p = call->params;
  const int32_t *operand = ap_data(call, p->operands);
  const void **inputs = call->scratch;
  void **outputs = (void **)call->scratch + p->input_count;
  for (int32_t slot = 0; slot < p->input_count; slot++) inputs[slot] = address(call, *operand++);
  for (int32_t slot = 0; slot < p->output_count; slot++) outputs[slot] = address(call, *operand++);
  const uint8_t *options = p->option_bytes ? ap_data(call, p->options) : NULL;
  return call->session->externals[p->function](inputs, outputs, options, p->option_bytes);
}
