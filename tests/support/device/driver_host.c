/* The host platform. AddressSanitizer does the guarding. */
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"

static FILE *job, *results;

void fail(const char *message) {
  fputs(message, stderr);
  exit(1);
}

void read_job(void *data, size_t size_bytes) {
  if (fread(data, 1, size_bytes, job) != size_bytes) fail("job.bin is too short\n");
}

void write_results(const void *data, size_t size_bytes) { fwrite(data, 1, size_bytes, results); }

void *allocate(size_t size_bytes, size_t alignment) {
  (void)alignment;
  return malloc(size_bytes);
}

void check_guards(const void *memory, size_t size_bytes) { (void)memory, (void)size_bytes; }

int measure(int (*infer)(void)) {
  run_figures figures = {infer(), 0, 0, 0};
  write_results(&figures, sizeof figures);
  return figures.status;
}

int main(void) {
  job = fopen("job.bin", "rb");
  results = fopen("results.bin", "wb");
  run_job();
  return fclose(results);
}
