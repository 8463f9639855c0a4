/* The runner, and all that a kernel knows about it.
 *
 * A model is an image: constant data in which everything refers to everything else by byte offset, so the same bytes
 * serve linked into firmware or loaded from a file. Every struct in it is made of 32-bit fields. The compiler reads
 * those structs from these headers, which are their only declaration.
 */
#ifndef AP_RUNTIME_H
#define AP_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#include "ap_config.h"

typedef uint32_t ap_constant; /* an offset into the image; 0 means absent */

/* The memory that the caller lends: one arena, or AP_ARENAS named ones. An address holds the number of its arena above
 * the AP_OFFSET_BITS of its offset there. */
#if AP_ARENAS
typedef uint8_t *const *ap_memory;

#define ap_place(arenas, address) ((arenas)[(address) >> AP_OFFSET_BITS] + (address) % (UINT32_C(1) << AP_OFFSET_BITS))

/* Of a byte in an arena: that is the one whose start is nearest below it. */
static inline uint32_t ap_address(ap_memory arenas, const void *place) {
  uint32_t nearest = 0;
  for (uint32_t number = 1; number < AP_ARENAS; number++) {
    if ((uintptr_t)place - (uintptr_t)arenas[number] < (uintptr_t)place - (uintptr_t)arenas[nearest]) nearest = number;
  }
  return nearest << AP_OFFSET_BITS | (uint32_t)((uintptr_t)place - (uintptr_t)arenas[nearest]);
}
#else
typedef uint8_t *ap_memory;

#define ap_place(arena, address) ((arena) + (address))
#define ap_address(arena, place) ((uint32_t)((const uint8_t *)(place) - (arena)))
#endif

/* Where an operand's rows are: evenly spaced from one of three bases, or in the arena by a table or a ring. Only a
 * sliding window has an ap_splice (ap_history.h). */
enum { AP_ARENA, AP_STATE, AP_IMAGE, AP_TABLE16, AP_TABLE32, AP_RING, AP_SPLICE };

typedef struct {
  uint32_t space;
  uint32_t offset; /* of row 0, or of the table or the ap_ring */
  uint32_t row_stride;
} ap_operand;

/* Rows that take turns in `slots` places, the first of which is at `offset`. Row 0 is in slot `phase`. */
typedef struct {
  uint32_t offset, slots, phase;
} ap_ring;

typedef struct {
  uint32_t kernel;
  ap_constant params;
  ap_constant operands; /* ap_operand[] */
  ap_constant scratch;  /* an ap_operand with a row for each call; absent if the step has none */
  int32_t units;
  int32_t band; /* units to a call */
} ap_step;

/* A step has `turns` entries in each lap of a loop, and makes call n at its turn `delay + n * every`. */
typedef struct {
  uint32_t turns, delay, every, calls;
} ap_pace;

enum { AP_STEP_BITS = 7 };

/* A program is a row of these, up to one that has no entries. An entry's low AP_STEP_BITS choose a step. The others
 * say which of its calls this is, or in a loop, which of its turns in the lap. */
typedef struct {
  ap_constant steps;   /* ap_step[] */
  ap_constant paces;   /* ap_pace[], by step; absent unless it is a loop */
  ap_constant entries; /* uint16_t[entry_count] */
  uint32_t entry_count;
  uint32_t laps;
} ap_stretch;

typedef struct {
  uint32_t offset;
  uint32_t size_bytes;
  ap_constant values; /* if absent, every byte is `fill` */
  uint32_t fill;
} ap_variable;

/* The start of an image. */
typedef struct {
  ap_constant program; /* ap_stretch[] */
  ap_constant variables; /* ap_variable[variable_count] */
  uint32_t variable_count;
  ap_constant history; /* ap_history, of a sliding window */
} ap_model;

typedef struct ap_call ap_call;

/* Computes units `call->first` up to `call->end`. A result other than 0 ends the inference. */
typedef int (*ap_kernel)(const ap_call *call);

typedef int (*ap_external)(const void *const *inputs, void *const *outputs, const uint8_t *options,
                           size_t option_bytes);

/* All that stays the same through an inference. */
typedef struct {
  const void *image;
  const ap_kernel *kernels;
  const ap_external *externals;
  ap_memory arena;
  int (*read_row)(void *context, size_t row, void *destination);
  void *context;
} ap_session;

/* A kernel runs a subgraph without nesting the runner on the stack: it sets `subgraph` and returns a stage other
 * than 0. The subgraph runs in the call's scratch, after an `ap_position`. Then the kernel is called again, and takes
 * `stage`. A kernel that fails at unit n may set `stage` to ~n, and ap_advance goes on from there. */
typedef struct {
  ap_constant subgraph;
  int32_t stage;
} ap_detour;

/* Where the runner stands: `work` is the address of the program's arena, and 0 only for the model's own. */
typedef struct {
  ap_constant stretch;
  uint32_t lap, work;
  uint16_t entry;
  int16_t stage;
} ap_position;

struct ap_call {
  uint8_t *base[3]; /* by AP_ARENA, AP_STATE and AP_IMAGE */
  const void *params;
  const ap_operand *operands;
  void *scratch;
  int32_t first, end;
  const ap_session *session;
  ap_detour *detour;
  const uint8_t *tables; /* the image, even while ap_unpack has its scratch stand in as base[AP_IMAGE] */
};

/* What a kernel returns for an index, computed at run time, that lies outside its tensor. */
enum { AP_BAD_INDEX = -1 };

static inline const void *ap_at(const void *image, ap_constant offset) { return (const uint8_t *)image + offset; }

static inline const void *ap_data(const ap_call *call, ap_constant offset) { return call->base[AP_IMAGE] + offset; }

/* An operand's table or ring. This and ap_place end the deepest chains of calls, so they take no frame. */
#define ap_rows_of(call, place) ((const void *)((call)->tables + (place)->offset))

#if AP_ARENAS
/* A subgraph lies within one arena, so its addresses count from its own start as if that were the first arena's. */
static inline void *ap_own_row(const ap_call *call, const ap_operand *place, int32_t y) {
  uint32_t address;
  if (place->space == AP_TABLE16) {
    address = ((const uint16_t *)ap_rows_of(call, place))[y];
  } else if (place->space < AP_TABLE16) {
    address = place->offset + (uint32_t)y * place->row_stride;
    if (place->space == AP_IMAGE) return call->base[AP_IMAGE] + address;
    if (place->space == AP_STATE) return ap_place(call->session->arena, address);
  } else if (place->space == AP_TABLE32) {
    address = ((const uint32_t *)ap_rows_of(call, place))[y];
  } else {
    const ap_ring *ring = (const ap_ring *)ap_rows_of(call, place);
    address = ring->offset + ((uint32_t)y + ring->phase) % ring->slots * place->row_stride;
  }
  return address >> AP_OFFSET_BITS ? ap_place(call->session->arena, address) : call->base[AP_ARENA] + address;
}
#else
static inline void *ap_own_row(const ap_call *call, const ap_operand *place, int32_t y) {
  if (place->space == AP_TABLE16) return call->base[AP_ARENA] + ((const uint16_t *)ap_rows_of(call, place))[y];
  if (place->space < AP_TABLE16) return call->base[place->space] + place->offset + (uint32_t)y * place->row_stride;
  if (place->space == AP_TABLE32) return call->base[AP_ARENA] + ((const uint32_t *)ap_rows_of(call, place))[y];
  const ap_ring *ring = (const ap_ring *)ap_rows_of(call, place);
  return call->base[AP_ARENA] + ring->offset + ((uint32_t)y + ring->phase) % ring->slots * place->row_stride;
}
#endif

/* Row y of an operand. Neighbouring rows need not be neighbours in memory. */
#if AP_SLIDES
void *ap_row(const ap_call *call, int operand, int32_t y);
#else
static inline void *ap_row(const ap_call *call, int operand, int32_t y) {
  return ap_own_row(call, call->operands + operand, y);
}
#endif

/* Before a loop of which Clang would make Helium code that spills hundreds of bytes to the stack. */
#if defined(__clang__) && defined(__ARM_FEATURE_MVE)
#define AP_SCALAR_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define AP_SCALAR_LOOP
#endif

/* Byte ranges, for a runtime that includes no <string.h>. A copy goes upwards: `to` may overlap `from` from below. */
void ap_copy_bytes(void *to, const void *from, size_t size_bytes);
void ap_fill_bytes(void *to, int value, size_t size_bytes);

/* Gives every variable its initial value. */
void ap_reset(const void *image, const ap_kernel *kernels, ap_memory arena);

/* One inference. */
int ap_invoke(const ap_session *session);

/* The words of a cursor: an ap_position, the stage that the next call takes, and the model's own step that ran last.
 * A cursor of zeros stands before an inference. */
enum {
  AP_CURSOR_STRETCH,
  AP_CURSOR_LAP,
  AP_CURSOR_WORK,
  AP_CURSOR_ENTRY,
  AP_CURSOR_STAGE,
  AP_CURSOR_STEP,
  AP_CURSOR_WORDS
};

/* One call of an inference. The cursor moves on only if that returns 0. After the last, its stretch is 0 again. */
int ap_advance(const ap_session *session, uint32_t *cursor);

/* The number of the model's own step that made the last call, or whose subgraph did. */
uint32_t ap_last_step(const void *image, const uint32_t *cursor);

#if AP_SLIDES
/* What the runner and ap_history.c ask of each other. */
void ap_set_variable(const void *image, const ap_variable *variable, ap_memory arena);
ap_constant ap_prime_history(const ap_session *session, uint32_t runs);
void ap_turn_history(const ap_session *session);
#endif

#endif
