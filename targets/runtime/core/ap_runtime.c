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

/* The runner lies under every kernel. Optimised, its parts share one frame, and keep the walk in registers. Otherwise
 * each has left the stack before a kernel starts. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define AP_RUNNER_PART static inline __attribute__((always_inline))
#define AP_SELDOM(condition) __builtin_expect(!!(condition), 0)
#define AP_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#else
#define AP_RUNNER_PART static inline
#define AP_SELDOM(condition) (condition)
#define AP_ASSUME(condition) ((void)0)
#endif

#if AP_SLIDES
#define AP_SHARED
#else
#define AP_SHARED static inline
#endif

AP_SHARED void ap_set_variable(const void *image, const ap_variable *variable, ap_memory arena) {
  if (variable->values) {
    ap_copy_bytes(ap_place(arena, variable->offset), ap_at(image, variable->values), variable->size_bytes);
  } else {
    ap_fill_bytes(ap_place(arena, variable->offset), (int)variable->fill, variable->size_bytes);
  }
}

static inline void set_variables(const void *image, ap_memory arena) {
  const ap_model *model = image;
  const ap_variable *variable = ap_at(image, model->variables);
  for (uint32_t left = model->variable_count; left > 0; left--, variable++) ap_set_variable(image, variable, arena);
}

enum { AP_STEP_MASK = (1 << AP_STEP_BITS) - 1 };

/* Which call a step makes at a turn of a loop. It is past all its calls if the step sits that turn out. */
static inline uint32_t call_at(const ap_pace *pace, uint32_t lap, uint32_t turn) {
  const uint32_t since = lap * pace->turns + turn - pace->delay;
  if (pace->every == 1) return since;
  return since % pace->every ? UINT32_MAX : since / pace->every;
}

/* A position, with what the runner would otherwise look up for each call. `position.entry` lags behind `next`. */
typedef struct {
  ap_position position;
  const ap_step *steps;
  const ap_pace *paces;
  const uint16_t *next, *end;
} ap_walk;

AP_RUNNER_PART const ap_stretch *stretch_of(const ap_walk *walk, const ap_call *call) {
  return ap_at(call->tables, walk->position.stretch);
}

AP_RUNNER_PART void take_position(ap_walk *walk, ap_call *call) {
  const ap_stretch *stretch = stretch_of(walk, call);
  const uint16_t *entries = ap_at(call->tables, stretch->entries);
  call->base[AP_ARENA] = ap_place(call->session->arena, walk->position.work);
  walk->steps = ap_at(call->tables, stretch->steps);
  walk->paces = stretch->paces ? ap_at(call->tables, stretch->paces) : NULL;
  walk->next = entries + walk->position.entry;
  walk->end = entries + stretch->entry_count;
}

/* The number in its lap of the entry that was taken last. */
AP_RUNNER_PART uint16_t last_entry(const ap_walk *walk, const ap_call *call) {
  return (uint16_t)(walk->next - 1 - (const uint16_t *)ap_at(call->tables, stretch_of(walk, call)->entries));
}

AP_RUNNER_PART void start(ap_walk *walk, ap_call *call, const ap_session *session, ap_detour *detour) {
  call->base[AP_STATE] = ap_place(session->arena, 0);
  call->base[AP_IMAGE] = (uint8_t *)(uintptr_t)session->image; /* no kernel writes through it */
  call->tables = session->image;
  call->scratch = NULL;
  call->session = session;
  call->detour = detour;
  take_position(walk, call);
}

/* Goes on to the next lap or stretch, or from the end of a subgraph back to the call that ran it. */
AP_RUNNER_PART int leave_lap(ap_walk *walk, ap_call *call) {
  const ap_stretch *stretch = stretch_of(walk, call);
  if (stretch->entry_count) {
    if (++walk->position.lap != stretch->laps) {
      walk->next -= stretch->entry_count;
      return 1;
    }
    walk->position.lap = walk->position.entry = 0;
    walk->position.stretch += sizeof *stretch;
    stretch++;
  }
  if (!stretch->entry_count) {
    if (!walk->position.work) return 0;
    walk->position = ((const ap_position *)(void *)call->base[AP_ARENA])[-1];
    call->detour->stage = walk->position.stage;
  }
  take_position(walk, call);
  return 1;
}

/* Fills in the next call and gives its step, or NULL once the inference is complete. */
AP_RUNNER_PART const ap_step *next_call(ap_walk *walk, ap_call *call, const void *image) {
  for (;;) {
    if (AP_SELDOM(walk->next == walk->end)) {
      if (!leave_lap(walk, call)) return NULL;
      continue;
    }
    const uint32_t entry = *walk->next++, slot = entry & AP_STEP_MASK;
    uint32_t number = entry >> AP_STEP_BITS;
    if (walk->paces) {
      number = call_at(walk->paces + slot, walk->position.lap, number);
      if (number >= walk->paces[slot].calls) continue;
    }
    const ap_step *step = walk->steps + slot;
    const int32_t first = (int32_t)number * step->band, end = first + step->band;
    call->first = first;
    call->end = end < step->units ? end : step->units;
    call->params = ap_at(image, step->params);
    call->operands = ap_at(image, step->operands);
    if (step->scratch) call->scratch = ap_own_row(call, ap_at(image, step->scratch), (int32_t)number);
    AP_ASSUME(step);
    return step;
  }
}

/* After a call that did not return 0: starts the subgraph that it asks for, if that is why. */
AP_RUNNER_PART int takes_detour(ap_walk *walk, ap_call *call, int status) {
  ap_position *caller = call->scratch;
  if (!call->detour->subgraph) return 0;
  walk->position.entry = last_entry(walk, call);
  walk->position.stage = (int16_t)status;
  *caller = walk->position;
  walk->position = (ap_position){call->detour->subgraph, 0, ap_address(call->session->arena, caller), 0, 0};
  walk->position.work += (uint32_t)sizeof *caller;
  call->detour->subgraph = 0;
  take_position(walk, call);
  return 1;
}

static int run_program(const ap_session *session, ap_constant program) {
  const void *const image = session->image;
  const ap_kernel *const kernels = session->kernels;
  ap_walk walk = {{program, 0, 0, 0, 0}, NULL, NULL, NULL, NULL};
  ap_detour detour = {0, 0};
  ap_call call;
  start(&walk, &call, session, &detour);
  for (const ap_step *step; (step = next_call(&walk, &call, image)) != NULL;) {
    const int status = kernels[step->kernel](&call);
    if (AP_SELDOM(status) && !takes_detour(&walk, &call, status)) return status;
  }
  return 0;
}

void ap_reset(const void *image, const ap_kernel *kernels, ap_memory arena) {
  set_variables(image, arena);
#if AP_SLIDES
  const ap_session session = {image, kernels, NULL, arena, NULL, NULL};
  for (uint32_t runs = 0, primer; (primer = ap_prime_history(&session, runs)) != 0; runs++) {
    run_program(&session, primer);
  }
#else
  (void)kernels;
#endif
}

static inline int complete(const ap_session *session, int status) {
#if AP_SLIDES
  if (!status && ((const ap_model *)session->image)->history) ap_turn_history(session);
#else
  (void)session;
#endif
  return status;
}

int ap_invoke(const ap_session *session) {
  return complete(session, run_program(session, ((const ap_model *)session->image)->program));
}

AP_RUNNER_PART void load(ap_walk *walk, const uint32_t *cursor, const ap_model *model) {
  walk->position = (ap_position){cursor[AP_CURSOR_STRETCH] ? cursor[AP_CURSOR_STRETCH] : model->program,
                                 cursor[AP_CURSOR_LAP], cursor[AP_CURSOR_WORK], (uint16_t)cursor[AP_CURSOR_ENTRY], 0};
}

/* The cursor then stands before the call that was filled in last. */
AP_RUNNER_PART void save(const ap_walk *walk, const ap_call *call, uint32_t *cursor) {
  cursor[AP_CURSOR_STRETCH] = walk->position.stretch;
  cursor[AP_CURSOR_LAP] = walk->position.lap;
  cursor[AP_CURSOR_WORK] = walk->position.work;
  cursor[AP_CURSOR_ENTRY] = last_entry(walk, call);
  cursor[AP_CURSOR_STAGE] = (uint32_t)call->detour->stage;
}

/* It looks for a second call too, so that the step which makes the last one knows that it has. */
int ap_advance(const ap_session *session, uint32_t *cursor) {
  ap_walk walk;
  ap_detour detour = {0, (int32_t)cursor[AP_CURSOR_STAGE]};
  ap_call call;
  load(&walk, cursor, session->image);
  start(&walk, &call, session, &detour);
  int status = 0, has_called = 0;
  for (const ap_step *step; (step = next_call(&walk, &call, session->image)) != NULL; has_called = 1) {
    if (!has_called) {
      if (detour.stage < 0) call.first = ~detour.stage, detour.stage = 0;
      if (!walk.position.work) cursor[AP_CURSOR_STEP] = (uint32_t)((const uint8_t *)step - call.tables);
      status = session->kernels[step->kernel](&call);
      if (status && takes_detour(&walk, &call, status)) status = 0;
      if (!status) continue;
    }
    save(&walk, &call, cursor);
    return status;
  }
  cursor[AP_CURSOR_STRETCH] = cursor[AP_CURSOR_ENTRY] = cursor[AP_CURSOR_LAP] = 0;
  cursor[AP_CURSOR_WORK] = cursor[AP_CURSOR_STAGE] = 0;
  return complete(session, 0);
}

uint32_t ap_last_step(const void *image, const uint32_t *cursor) {
  uint32_t first = cursor[AP_CURSOR_STEP];
  for (const ap_stretch *stretch = ap_at(image, ((const ap_model *)image)->program); stretch->entry_count; stretch++) {
    if (stretch->steps < first) first = stretch->steps;
  }
  return (cursor[AP_CURSOR_STEP] - first) / (uint32_t)sizeof(ap_step);
}
