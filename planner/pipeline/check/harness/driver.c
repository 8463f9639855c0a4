/* Runs emitted models by a script, the same way on every machine. script.py writes the script and reads the answers.
 *
 * The script is the size of the memory that it needs, then commands. Places in that memory are offsets.
 */
#include "driver.h"

#if defined(CHECK_ON_HOST)
#include "on_host.h"
#else
#include "on_board.h"
#endif

enum { STOP, LOAD, SAVE, RESET, INFER, RESUME, END };
enum { CALLED = 1, RETURNED = 2 };
enum { NOT_READY = 15 };
enum { MEMORY_ALIGNMENT = 64 };

typedef struct {
  uint32_t verb;
  uint32_t offset; /* of the bytes, or of the arena */
  uint32_t size_bytes; /* of the bytes, or of a row that is fed */
  uint32_t model;
  uint32_t rows_offset;
} command;

static uint8_t *memory;

static void answer(int32_t event, int32_t status) {
  const int32_t words[] = {event, status};
  write_answers(words, sizeof words);
}

static void infer(const command *order) {
  check_rows rows = {memory + order->rows_offset, order->size_bytes};
  const int status = check_infer(order->model, memory + order->offset, &rows);
  answer(RETURNED, status);
  if (status && status != NOT_READY) finish();
  for (command skipped = *order; status && skipped.verb != END;) read_script(&skipped, sizeof skipped);
}

/* Up to the next RESUME. */
static void obey(void) {
  for (;;) {
    command order;
    read_script(&order, sizeof order);
    if (order.verb == RESUME) return;
    if (order.verb == STOP) finish();
    if (order.verb == LOAD) read_script(memory + order.offset, order.size_bytes);
    if (order.verb == SAVE) write_answers(memory + order.offset, order.size_bytes);
    if (order.verb == RESET) check_reset(order.model, memory + order.offset);
    if (order.verb == INFER) infer(&order);
  }
}

void check_observe(void) {
  answer(CALLED, 0);
  obey();
}

int main(void) {
  uint32_t size_bytes;
  open_files();
  read_script(&size_bytes, sizeof size_bytes);
  memory = reserve(size_bytes + MEMORY_ALIGNMENT);
  memory += -(uintptr_t)memory % MEMORY_ALIGNMENT;
  obey();
  return 1;
}
