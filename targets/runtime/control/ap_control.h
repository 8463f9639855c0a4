/* Control flow. A subgraph is a program of its own, whose arena is in the scratch of the call that runs it. */
#ifndef AP_CONTROL_H
#define AP_CONTROL_H

#include "ap_runtime.h"

typedef struct {
  ap_constant table; /* int32_t[count][3]: an operand, its place in the subgraph's arena, and its size in bytes */
  int32_t count;
} ap_moves;

typedef struct {
  int32_t condition; /* the operand */
  ap_constant then_program, else_program;
  ap_moves then_inputs, then_outputs, else_inputs, else_outputs;
} ap_if_params;

typedef struct {
  ap_constant condition, body;
  ap_moves start; /* here each place is the output operand that carries the value from turn to turn */
  ap_moves condition_inputs, body_inputs, body_outputs;
  int32_t condition_offset;
} ap_while_params;

/* A unit is a turn. Between turns the states wait beyond the body's arena, as does the number of the turn. */
typedef struct {
  ap_constant body;
  int32_t turns, turn_offset;
  ap_moves sequences, invariants; /* into the body: the turn's row, and the only row */
  ap_moves starts;                /* to where the states wait, before the first turn */
  ap_moves states, successors;    /* from there into the body, and back: here a place stands for the operand too */
  ap_moves lists, lasts;          /* out of the body: to the turn's row, and after the last turn */
} ap_scan_params;

typedef struct {
  ap_constant program;
  int32_t has_run; /* the operand, one byte of state */
} ap_call_once_params;

int ap_if(const ap_call *call);
int ap_while(const ap_call *call);
int ap_scan(const ap_call *call);
int ap_call_once(const ap_call *call);

#endif
