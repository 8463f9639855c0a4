#include "ap_runtime.h"

#if defined(__GNUC__)

void ap_copy_bytes(void *to, const void *from, size_t size_bytes) { __builtin_memmove(to, from, size_bytes); }

void ap_fill_bytes(void *to, int value, size_t size_bytes) { __builtin_memset(to, value, size_bytes); }

#else

void ap_copy_bytes(void *to, const void *from, size_t size_bytes) {
  for (size_t i = 0; i < size_bytes; i++) ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
}

void ap_fill_bytes(void *to, int value, size_t size_bytes) {
  for (size_t i = 0; i < size_bytes; i++) ((uint8_t *)to)[i] = (uint8_t)value;
}

#endif

static const void *at(const void *image, ap_constant offset) { return (const uint8_t *)image + offset; }

void ap_reset(const void *image, uint8_t *arena) {
  const ap_model *model = image;
  const ap_variable *variable = at(image, model->variables);
  for (uint32_t left = model->variable_count; left > 0; left--, variable++) {
    if (variable->values) {
      ap_copy_bytes(arena + variable->offset, at(image, variable->values), variable->size_bytes);
    } else {
      ap_fill_bytes(arena + variable->offset, (int)variable->fill, variable->size_bytes);
    }
  }
}

/* Makes a program's calls from a position, up to one that does not return 0, where the position then stands. */
static inline int run(ap_call *call, ap_position *position) {
  const ap_session *session = call->session;
  const void *image = session->image;
  const ap_program *program = at(image, position->program);
  const ap_step *steps = at(image, program->steps);
  const uint16_t *entry = (const uint16_t *)at(image, program->calls) + 2 * position->call;
  call->base[AP_ARENA] = session->arena + position->work;
  for (uint32_t left = program->call_count - position->call; left > 0; left--, entry += 2) {
    const ap_step *step = steps + entry[0];
    call->params = at(image, step->params);
    call->operands = (const ap_operand *)at(image, step->operands) + 1;
    call->scratch = ap_row(call, -1, entry[1]);
    call->first = entry[1] * step->band;
    call->end = call->first + step->band < step->units ? call->first + step->band : step->units;
    const int status = session->kernels[step->kernel](call);
    if (status) {
      position->call = program->call_count - left;
      return status;
    }
  }
  return 0;
}

int ap_invoke(const ap_session *session) {
  ap_position position = {((const ap_model *)session->image)->program, 0, 0, 0};
  ap_detour detour = {0, 0};
  ap_call call;
  call.base[AP_STATE] = session->arena;
  call.base[AP_IMAGE] = (uint8_t *)(uintptr_t)session->image; /* no kernel writes through it */
  call.session = session;
  call.detour = &detour;
  for (;;) {
    const int status = run(&call, &position);
    if (detour.subgraph) {
      ap_position *caller = call.scratch;
      position.stage = status;
      *caller = position;
      position = (ap_position){detour.subgraph, 0, (uint32_t)((uint8_t *)(caller + 1) - session->arena), 0};
      detour.subgraph = 0;
    } else if (status || !position.work) {
      return status;
    } else {
      position = ((const ap_position *)(void *)(session->arena + position.work))[-1];
      detour.stage = position.stage;
    }
  }
}
