/* The runner, as Python calls it: by a model's number, with one function that serves rows and custom operators. */
#ifndef AP_BRIDGE_H
#define AP_BRIDGE_H

#include "ap_runtime.h"

typedef struct {
  const ap_kernel *kernels;
  const uint8_t *image; /* NULL where Python reads it from a file */
  uint32_t image_bytes, checksum, data_offset;
  uint32_t arena_bytes, row_bytes;
} ap_entry;

extern const ap_entry ap_entries[];
extern const uint32_t ap_entry_count;
#if AP_ARENAS
extern const uint32_t ap_arena_sizes[];
#endif

typedef struct {
  int (*serve)(void *context, intptr_t request); /* the loader's `Model._serve` */
  void *context;
  const uint8_t *row; /* where a row is, once it has been served */
  uint32_t row_bytes;
  uint32_t *cursor; /* if only a step is to be taken */
} ap_server;

int ap_bridge_invoke(const ap_entry *entry, const uint8_t *image, ap_memory arena, ap_server *server);

/* The kernel of custom operators. */
int ap_bridge_custom(const ap_call *call);

static inline int ap_misalignment(const void *address) { return (int)((uintptr_t)address % 16); }

#endif
