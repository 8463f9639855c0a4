#include "ap_control.h"

typedef enum { AP_INTO_SUBGRAPH, AP_OUT_OF_SUBGRAPH, AP_TO_OPERAND } ap_direction;

static void move(const ap_call *call, const ap_moves *moves, ap_direction direction) {
  const int32_t *entry = ap_data(call, moves->table);
  for (int32_t left = moves->count; left > 0; left--, entry += 3) {
    void *operand = ap_row(call, entry[0], 0);
    void *place = direction == AP_TO_OPERAND ? ap_row(call, entry[1], 0) : (uint8_t *)call->scratch + entry[1];
    if (direction == AP_OUT_OF_SUBGRAPH) {
      ap_copy_bytes(operand, place, (size_t)entry[2]);
    } else {
      ap_copy_bytes(place, operand, (size_t)entry[2]);
    }
  }
}

int ap_if(const ap_call *call) {
  const ap_if_params *p = call->params;
  const int is_then = *(const uint8_t *)ap_row(call, p->condition, 0);
  move(call, is_then ? &p->then_inputs : &p->else_inputs, AP_INTO_SUBGRAPH);
  int status = ap_run(call->session, is_then ? p->then_program : p->else_program, call->scratch);
  if (!status) move(call, is_then ? &p->then_outputs : &p->else_outputs, AP_OUT_OF_SUBGRAPH);
  return status;
}

int ap_while(const ap_call *call) {
  const ap_while_params *p = call->params;
  move(call, &p->start, AP_TO_OPERAND);
  for (;;) {
    move(call, &p->condition_inputs, AP_INTO_SUBGRAPH);
    int status = ap_run(call->session, p->condition, call->scratch);
    if (status || !((const uint8_t *)call->scratch)[p->condition_offset]) return status;
    move(call, &p->body_inputs, AP_INTO_SUBGRAPH);
    status = ap_run(call->session, p->body, call->scratch);
    if (status) return status;
    move(call, &p->body_outputs, AP_OUT_OF_SUBGRAPH);
  }
}

int ap_call_once(const ap_call *call) {
  const ap_call_once_params *p = call->params;
  uint8_t *has_run = ap_row(call, p->has_run, 0);
  int status = *has_run ? 0 : ap_run(call->session, p->program, call->scratch);
  *has_run = !status;
  return status;
}
