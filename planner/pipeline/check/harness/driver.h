/* What the driver and the emitted models know of each other. */
#ifndef CHECK_DRIVER_H
#define CHECK_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *data;
  uint32_t row_bytes;
} check_rows;

/* The target's entry points, by a model's number. `CHECK_MEMORY` finds any other arenas from the first. */
void check_reset(uint32_t model, uint8_t *arena);
int check_infer(uint32_t model, uint8_t *arena, check_rows *rows);

/* Called after each kernel call of a model's own program. */
void check_observe(void);

#endif
