#include "ap_control.h"

typedef enum { AP_INTO_SUBGRAPH, AP_OUT_OF_SUBGRAPH, AP_TO_OPERAND, AP_WITHIN_SCRATCH } ap_direction;

enum { AP_STARTING, AP_RAN_THEN, AP_RAN_ELSE, AP_RAN_CONDITION, AP_RAN_BODY };

static int32_t take_stage(const ap_call *call) {
  const int32_t stage = call->detour->stage;
  call->detour->stage = AP_STARTING;
  return stage;
}

static int enter(const ap_call *call, ap_constant subgraph, int stage) {
  call->detour->subgraph = subgraph;
  return stage;
}

static uint8_t *work(const ap_call *call) { return (uint8_t *)call->scratch + sizeof(ap_position); }

static void move_row(const ap_call *call, const ap_moves *moves, ap_direction direction, int32_t y) {
  const int32_t *entry = ap_data(call, moves->table);
  for (int32_t left = moves->count; left > 0; left--, entry += 3) {
    void *operand = direction == AP_WITHIN_SCRATCH ? work(call) + entry[0] : ap_row(call, entry[0], y);
    void *place = direction == AP_TO_OPERAND ? ap_row(call, entry[1], y) : work(call) + entry[1];
    if (direction == AP_OUT_OF_SUBGRAPH) {
      ap_copy_bytes(operand, place, (size_t)entry[2]);
    } else {
      ap_copy_bytes(place, operand, (size_t)entry[2]);
    }
  }
}

static void move(const ap_call *call, const ap_moves *moves, ap_direction direction) {
  move_row(call, moves, direction, 0);
}

int ap_if(const ap_call *call) {
  const ap_if_params *p = call->params;
  const int32_t stage = take_stage(call);
  if (stage != AP_STARTING) {
    move(call, stage == AP_RAN_THEN ? &p->then_outputs : &p->else_outputs, AP_OUT_OF_SUBGRAPH);
    return 0;
  }
  const int is_then = *(const uint8_t *)ap_row(call, p->condition, 0);
  move(call, is_then ? &p->then_inputs : &p->else_inputs, AP_INTO_SUBGRAPH);
  return enter(call, is_then ? p->then_program : p->else_program, is_then ? AP_RAN_THEN : AP_RAN_ELSE);
}

int ap_while(const ap_call *call) {
  const ap_while_params *p = call->params;
  const int32_t stage = take_stage(call);
  if (stage == AP_RAN_CONDITION) {
    if (!work(call)[p->condition_offset]) return 0;
    move(call, &p->body_inputs, AP_INTO_SUBGRAPH);
    return enter(call, p->body, AP_RAN_BODY);
  }
  if (stage == AP_STARTING) {
    move(call, &p->start, AP_TO_OPERAND);
  } else {
    move(call, &p->body_outputs, AP_OUT_OF_SUBGRAPH);
  }
  move(call, &p->condition_inputs, AP_INTO_SUBGRAPH);
  return enter(call, p->condition, AP_RAN_CONDITION);
}

int ap_scan(const ap_call *call) {
  const ap_scan_params *p = call->params;
  int32_t *turn = (void *)(work(call) + p->turn_offset);
  if (take_stage(call) == AP_STARTING) {
    *turn = call->first;
    if (*turn == 0) move(call, &p->starts, AP_INTO_SUBGRAPH);
  } else {
    move_row(call, &p->lists, AP_OUT_OF_SUBGRAPH, *turn);
    move(call, &p->successors, AP_WITHIN_SCRATCH);
    if (++*turn == p->turns) move(call, &p->lasts, AP_OUT_OF_SUBGRAPH);
    if (*turn == call->end) return 0;
  }
  move_row(call, &p->sequences, AP_INTO_SUBGRAPH, *turn);
  move(call, &p->invariants, AP_INTO_SUBGRAPH);
  move(call, &p->states, AP_WITHIN_SCRATCH);
  return enter(call, p->body, AP_RAN_BODY);
}

int ap_call_once(const ap_call *call) {
  const ap_call_once_params *p = call->params;
  uint8_t *has_run = ap_row(call, p->has_run, 0);
  if (take_stage(call) == AP_RAN_BODY) *has_run = 1;
  return *has_run ? 0 : enter(call, p->program, AP_RAN_BODY);
}
