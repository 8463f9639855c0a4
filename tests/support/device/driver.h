/* The test driver runs job.bin through the model "net" into results.bin. A platform gives it these services. */
#ifndef DRIVER_H
#define DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  int32_t status;
  uint32_t ticks, stack_bytes, timed_calls;
} run_figures;

void read_job(void *data, size_t size_bytes);
void write_results(const void *data, size_t size_bytes);
void fail(const char *message);

/* Memory that is guarded at both ends. */
void *allocate(size_t size_bytes, size_t alignment);
void check_guards(const void *memory, size_t size_bytes);

/* Runs one inference, then writes its `run_figures` and the ticks of each timed call. */
int measure(int (*infer)(void));

void run_job(void);

#endif
