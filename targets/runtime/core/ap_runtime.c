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

#if AP_SLIDES
#define AP_SHARED
#else
#define AP_SHARED static inline
#endif

AP_SHARED void ap_set_variable(const void *image, const ap_variable *variable, uint8_t *arena) {
  if (variable->values) {
    ap_copy_bytes(arena + variable->offset, at(image, variable->values), variable->size_bytes);
  } else {
    ap_fill_bytes(arena + variable->offset, (int)variable->fill, variable->size_bytes);
  }
}

void ap_reset(const void *image, const ap_kernel *kernels, uint8_t *arena) {
  const ap_model *model = image;
  const ap_variable *variable = at(image, model->variables);
  for (uint32_t left = model->variable_count; left > 0; left--, variable++) ap_set_variable(image, variable, arena);
#if AP_SLIDES
  const ap_session session = {image, kernels, NULL, arena, NULL, NULL};
  if (model->history) ap_prime_history(&session);
#else
  (void)kernels;
#endif
}

/* Which call a step makes at a turn of a loop. It is past all its calls if the step sits that turn out. */
static inline uint32_t call_at(const ap_pace *pace, uint32_t lap, uint32_t turn) {
  const uint32_t since = lap * pace->turns + turn - pace->delay;
  if (pace->every == 1) return since;
  return since % pace->every ? UINT32_MAX : since / pace->every;
}

/* Makes the rest of a lap's calls, up to one that does not return 0, where the position then stands. */
static inline int run_lap(ap_call *call, const ap_stretch *stretch, ap_position *position) {
  const uint8_t *image = call->base[AP_IMAGE];
  const ap_kernel *kernels = call->session->kernels;
  const ap_step *steps = at(image, stretch->steps);
  const ap_constant paces = stretch->paces;
  const uint16_t *entries = at(image, stretch->entries), *end = entries + stretch->entry_count;
  for (const uint16_t *entry = entries + position->entry; entry != end; entry++) {
    const uint32_t slot = *entry & ((1u << AP_STEP_BITS) - 1);
    const ap_step *step = steps + slot;
    uint32_t number = (uint32_t)*entry >> AP_STEP_BITS;
    if (paces) {
      const ap_pace *pace = (const ap_pace *)at(image, paces) + slot;
      number = call_at(pace, position->lap, number);
      if (number >= pace->calls) continue;
    }
    const int32_t first = (int32_t)number * step->band;
    call->first = first;
    call->end = first + step->band < step->units ? first + step->band : step->units;
    call->params = at(image, step->params);
    call->operands = (const ap_operand *)at(image, step->operands) + 1;
    call->scratch = ap_row(call, -1, (int32_t)number);
    const int status = kernels[step->kernel](call);
    if (status) {
      position->entry = (uint16_t)(entry - entries);
      return status;
    }
  }
  return 0;
}

/* Likewise, the rest of a program's calls. */
static inline int run(ap_call *call, ap_position *position) {
  call->base[AP_ARENA] = call->session->arena + position->work;
  for (;; position->entry = 0) {
    const ap_stretch *stretch = ap_data(call, position->stretch);
    if (!stretch->entry_count) return 0;
    const int status = run_lap(call, stretch, position);
    if (status) return status;
    if (++position->lap == stretch->laps) {
      position->lap = 0;
      position->stretch += sizeof(ap_stretch);
    }
  }
}

AP_SHARED int ap_run_program(const ap_session *session, ap_constant program) {
  ap_position position = {program, 0, 0, 0, 0};
  ap_detour detour = {0, 0};
  ap_call call;
  call.base[AP_STATE] = session->arena;
  call.base[AP_IMAGE] = (uint8_t *)(uintptr_t)session->image; /* no kernel writes through it */
  call.tables = session->image;
  call.session = session;
  call.detour = &detour;
  for (;;) {
    const int status = run(&call, &position);
    if (detour.subgraph) {
      ap_position *caller = call.scratch;
      position.stage = (int16_t)status;
      *caller = position;
      position = (ap_position){detour.subgraph, 0, (uint32_t)((uint8_t *)(caller + 1) - session->arena), 0, 0};
      detour.subgraph = 0;
    } else if (status || !position.work) {
      return status;
    } else {
      position = ((const ap_position *)(void *)(session->arena + position.work))[-1];
      detour.stage = position.stage;
    }
  }
}

int ap_invoke(const ap_session *session) {
  const ap_model *model = session->image;
  const int status = ap_run_program(session, model->program);
#if AP_SLIDES
  if (!status && model->history) ap_turn_history(session);
#endif
  return status;
}
