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
#define AP_ENTRY_PART
#else
#define AP_SHARED static inline
#define AP_ENTRY_PART AP_RUNNER_PART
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

/* An inference that is taken in steps. Each lets one call be made, and stops the runner as it comes to the next.
 * The parts below are given none by ap_invoke, so there every test of it folds away. */
typedef struct {
  uint32_t *cursor;
  const ap_position *position;
  int calls; /* that the runner has come to */
} ap_stepper;

AP_RUNNER_PART int make_call(ap_call *call, const uint8_t *image, const ap_step *step, uint32_t number,
                             ap_stepper *stepper) {
  if (stepper && stepper->calls++) return 1;
  const int32_t first = (int32_t)number * step->band, end = first + step->band;
  call->first = first;
  call->end = end < step->units ? end : step->units;
  if (stepper && call->detour->stage < 0) {
    call->first = ~call->detour->stage;
    call->detour->stage = 0;
  }
  if (stepper && !stepper->position->work) {
    stepper->cursor[AP_CURSOR_STEP] = (uint32_t)((const uint8_t *)step - image);
  }
  call->params = at(image, step->params);
  call->operands = at(image, step->operands);
  if (step->scratch) call->scratch = ap_own_row(call, at(image, step->scratch), (int32_t)number);
  return call->session->kernels[step->kernel](call);
}

/* Makes the rest of a lap's calls, up to one that does not return 0, where the position then stands. */
AP_RUNNER_PART int run_lap(ap_call *call, const ap_stretch *stretch, ap_position *position, ap_stepper *stepper) {
  const uint8_t *image = call->base[AP_IMAGE];
  const ap_step *steps = at(image, stretch->steps);
  const uint16_t *entries = at(image, stretch->entries), *end = entries + stretch->entry_count;
  const uint16_t *next = entries + position->entry;
  int status = 0;
  if (!stretch->paces) {
    do {
      const uint32_t entry = *next++;
      status = make_call(call, image, steps + (entry & AP_STEP_MASK), entry >> AP_STEP_BITS, stepper);
    } while (!status && next != end);
  } else {
    do {
      const uint32_t entry = *next++;
      const ap_pace *pace = (const ap_pace *)at(image, stretch->paces) + (entry & AP_STEP_MASK);
      const uint32_t number = call_at(pace, position->lap, entry >> AP_STEP_BITS);
      if (number < pace->calls) status = make_call(call, image, steps + (entry & AP_STEP_MASK), number, stepper);
    } while (!status && next != end);
  }
  position->entry = (uint16_t)(next - 1 - entries);
  return status;
}

/* Likewise, the rest of a program's calls. */
AP_RUNNER_PART int run(ap_call *call, ap_position *position, ap_stepper *stepper) {
  call->base[AP_ARENA] = ap_place(call->session->arena, position->work);
  for (;; position->entry = 0) {
    const ap_stretch *stretch = ap_data(call, position->stretch);
    if (!stretch->entry_count) return 0;
    const int status = run_lap(call, stretch, position, stepper);
    if (status) return status;
    if (++position->lap == stretch->laps) {
      position->lap = 0;
      position->stretch += sizeof(ap_stretch);
    }
  }
}

/* Likewise, with the subgraphs that they run, and the programs that wait for this one. */
AP_RUNNER_PART int run_on(const ap_session *session, ap_position *position, ap_detour *detour, ap_stepper *stepper) {
  ap_call call;
  call.base[AP_STATE] = ap_place(session->arena, 0);
  call.base[AP_IMAGE] = (uint8_t *)(uintptr_t)session->image; /* no kernel writes through it */
  call.tables = session->image;
  call.scratch = NULL;
  call.session = session;
  call.detour = detour;
  for (;;) {
    const int status = run(&call, position, stepper);
    if (detour->subgraph) {
      position->stage = (int16_t)status;
      *(ap_position *)call.scratch = *position;
      position->stretch = detour->subgraph;
      position->work = ap_address(session->arena, call.scratch) + (uint32_t)sizeof *position;
      position->lap = position->entry = 0;
      detour->subgraph = 0;
    } else if (status || !position->work) {
      return status;
    } else {
      *position = ((const ap_position *)(void *)ap_place(session->arena, position->work))[-1];
      detour->stage = position->stage;
    }
  }
}

AP_ENTRY_PART int ap_run_program(const ap_session *session, ap_constant program) {
  ap_position position = {program, 0, 0, 0, 0};
  ap_detour detour = {0, 0};
  return run_on(session, &position, &detour, NULL);
}

AP_RUNNER_PART void complete(const ap_session *session) {
#if AP_SLIDES
  if (((const ap_model *)session->image)->history) ap_turn_history(session);
#else
  (void)session;
#endif
}

int ap_invoke(const ap_session *session) {
  const int status = ap_run_program(session, ((const ap_model *)session->image)->program);
  if (!status) complete(session);
  return status;
}

int ap_advance(const ap_session *session, uint32_t *cursor) {
  ap_position position = {cursor[AP_CURSOR_STRETCH], cursor[AP_CURSOR_LAP], cursor[AP_CURSOR_WORK],
                          (uint16_t)cursor[AP_CURSOR_ENTRY], 0};
  ap_detour detour = {0, (int32_t)cursor[AP_CURSOR_STAGE]};
  ap_stepper stepper = {cursor, &position, 0};
  if (!position.stretch) position.stretch = ((const ap_model *)session->image)->program;
  const int status = run_on(session, &position, &detour, &stepper);
  cursor[AP_CURSOR_STRETCH] = status ? position.stretch : 0;
  cursor[AP_CURSOR_LAP] = position.lap;
  cursor[AP_CURSOR_WORK] = position.work;
  cursor[AP_CURSOR_ENTRY] = position.entry;
  cursor[AP_CURSOR_STAGE] = (uint32_t)detour.stage;
  if (!status) complete(session);
  return stepper.calls > 1 ? 0 : status;
}

uint32_t ap_last_step(const void *image, const uint32_t *cursor) {
  uint32_t first = cursor[AP_CURSOR_STEP];
  for (const ap_stretch *stretch = at(image, ((const ap_model *)image)->program); stretch->entry_count; stretch++) {
    if (stretch->steps < first) first = stretch->steps;
  }
  return (cursor[AP_CURSOR_STEP] - first) / (uint32_t)sizeof(ap_step);
}
