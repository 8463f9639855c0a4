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

/* The runner lies under every kernel, so its parts share one frame at every level of optimisation. */
#if defined(__GNUC__)
#define AP_RUNNER_PART static inline __attribute__((always_inline))
#else
#define AP_RUNNER_PART static inline
#endif

static const void *at(const void *image, ap_constant offset) { return (const uint8_t *)image + offset; }

#if AP_SLIDES
#define AP_SHARED
#else
#define AP_SHARED static inline
#endif

AP_SHARED void ap_set_variable(const void *image, const ap_variable *variable, ap_memory arena) {
  if (variable->values) {
    ap_copy_bytes(ap_place(arena, variable->offset), at(image, variable->values), variable->size_bytes);
  } else {
    ap_fill_bytes(ap_place(arena, variable->offset), (int)variable->fill, variable->size_bytes);
  }
}

void ap_reset(const void *image, const ap_kernel *kernels, ap_memory arena) {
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

enum { AP_STEP_MASK = (1 << AP_STEP_BITS) - 1 };

/* Which call a step makes at a turn of a loop. It is past all its calls if the step sits that turn out. */
static inline uint32_t call_at(const ap_pace *pace, uint32_t lap, uint32_t turn) {
  const uint32_t since = lap * pace->turns + turn - pace->delay;
  if (pace->every == 1) return since;
  return since % pace->every ? UINT32_MAX : since / pace->every;
}

AP_RUNNER_PART int make_call(ap_call *call, const uint8_t *image, const ap_step *step, uint32_t number) {
  const int32_t first = (int32_t)number * step->band, end = first + step->band;
  call->first = first;
  call->end = end < step->units ? end : step->units;
  call->params = at(image, step->params);
  call->operands = at(image, step->operands);
  if (step->scratch) call->scratch = ap_own_row(call, at(image, step->scratch), (int32_t)number);
  return call->session->kernels[step->kernel](call);
}

/* Makes the rest of a lap's calls, up to one that does not return 0, where the position then stands. */
AP_RUNNER_PART int run_lap(ap_call *call, const ap_stretch *stretch, ap_position *position) {
  const uint8_t *image = call->base[AP_IMAGE];
  const ap_step *steps = at(image, stretch->steps);
  const uint16_t *entries = at(image, stretch->entries), *end = entries + stretch->entry_count;
  const uint16_t *next = entries + position->entry;
  int status = 0;
  if (!stretch->paces) {
    do {
      const uint32_t entry = *next++;
      status = make_call(call, image, steps + (entry & AP_STEP_MASK), entry >> AP_STEP_BITS);
    } while (!status && next != end);
  } else {
    do {
      const uint32_t entry = *next++;
      const ap_pace *pace = (const ap_pace *)at(image, stretch->paces) + (entry & AP_STEP_MASK);
      const uint32_t number = call_at(pace, position->lap, entry >> AP_STEP_BITS);
      if (number < pace->calls) status = make_call(call, image, steps + (entry & AP_STEP_MASK), number);
    } while (!status && next != end);
  }
  position->entry = (uint16_t)(next - 1 - entries);
  return status;
}

/* Likewise, the rest of a program's calls. */
AP_RUNNER_PART int run(ap_call *call, ap_position *position) {
  call->base[AP_ARENA] = ap_place(call->session->arena, position->work);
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
  call.base[AP_STATE] = ap_place(session->arena, 0);
  call.base[AP_IMAGE] = (uint8_t *)(uintptr_t)session->image; /* no kernel writes through it */
  call.tables = session->image;
  call.scratch = NULL;
  call.session = session;
  call.detour = &detour;
  for (;;) {
    const int status = run(&call, &position);
    if (detour.subgraph) {
      ap_position *caller = call.scratch;
      position.stage = (int16_t)status;
      *caller = position;
      position = (ap_position){detour.subgraph, 0, ap_address(session->arena, caller) + (uint32_t)sizeof *caller, 0, 0};
      detour.subgraph = 0;
    } else if (status || !position.work) {
      return status;
    } else {
      position = ((const ap_position *)(void *)ap_place(session->arena, position.work))[-1];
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
