/* The C target's entry points. `CHECK_MODELS(each)` applies `each` to every model's number and prefix. */
#include "check_config.h"
#include "net.h"
#include "observer.h"

#define RESET(number, prefix) \
  if (model == number) prefix##_init(CHECK_MEMORY(arena));

void check_reset(uint32_t model, uint8_t *arena) { CHECK_MODELS(RESET) }

#if CHECK_FEEDS_ROWS
static int read_row(void *context, size_t row, void *destination) {
  const check_rows *rows = context;
  for (size_t i = 0; i < rows->row_bytes; i++) ((uint8_t *)destination)[i] = rows->data[row * rows->row_bytes + i];
  return 0;
}

#define INFER(number, prefix) \
  if (model == number) return prefix##_invoke_rows(CHECK_MEMORY(arena), read_row, rows);
#else
#define INFER(number, prefix) \
  if (model == number) return prefix##_invoke(CHECK_MEMORY(arena));
#endif

int check_infer(uint32_t model, uint8_t *arena, check_rows *rows) {
  CHECK_MODELS(INFER)
  return 1;
}
