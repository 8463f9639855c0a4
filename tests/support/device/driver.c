#include "driver.h"

void net_init(uint8_t *arena);
__attribute__((weak)) int net_invoke(uint8_t *arena);
__attribute__((weak)) int net_invoke_rows(uint8_t *arena, int (*read_row)(void *, size_t, void *), void *context);

typedef struct {
  uint32_t arena_bytes, alignment, runs, inputs, results, fed_rows, row_bytes;
} job_header;

typedef struct {
  uint32_t offset, size_bytes;
} port;

static job_header job;
static uint8_t *arena;
static size_t rows_read;

static int read_row(void *context, size_t row, void *destination) {
  if (context != &job || row != rows_read++ || row >= job.fed_rows) fail("a row was asked for out of order\n");
  read_job(destination, job.row_bytes);
  return 0;
}

static int infer(void) { return job.fed_rows ? net_invoke_rows(arena, read_row, &job) : net_invoke(arena); }

void run_job(void) {
  static port *ports;
  read_job(&job, sizeof job);
  size_t port_bytes = (job.inputs + job.results) * sizeof *ports;
  ports = allocate(port_bytes, sizeof(uint32_t));
  read_job(ports, port_bytes);
  arena = allocate(job.arena_bytes, job.alignment);
  for (uint32_t i = 0; i < job.arena_bytes; i++) arena[i] = (uint8_t)((i + 1) * 2654435761u >> 24);
  net_init(arena);
  for (uint32_t run = 0; run < job.runs; run++) {
    const port *next = ports;
    for (uint32_t i = 0; i < job.inputs; i++, next++) read_job(arena + next->offset, next->size_bytes);
    rows_read = 0;
    if (measure(infer)) break;
    if (rows_read != job.fed_rows) fail("some rows were never asked for\n");
    for (uint32_t i = 0; i < job.results; i++, next++) write_results(arena + next->offset, next->size_bytes);
  }
  check_guards(arena, job.arena_bytes);
}
