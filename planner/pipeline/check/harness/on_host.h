/* The driver's files and memory under an operating system. */
#include <stdio.h>
#include <stdlib.h>

static FILE *script, *answers;

static void fail(const char *message) {
  fputs(message, stderr);
  exit(1);
}

static void finish(void) { exit(0); }

static void open_files(void) {
  script = fopen("script.bin", "rb");
  answers = fopen("answers.bin", "wb");
  if (!script || !answers) fail("it cannot open its files\n");
  setbuf(answers, NULL); /* a crash must lose nothing */
}

static void read_script(void *data, size_t size_bytes) {
  if (fread(data, 1, size_bytes, script) != size_bytes) fail("it ran past its script\n");
}

static void write_answers(const void *data, size_t size_bytes) { fwrite(data, 1, size_bytes, answers); }

static uint8_t *reserve(size_t size_bytes) {
  uint8_t *memory = malloc(size_bytes);
  if (!memory) fail("there is no memory for its arena\n");
  return memory;
}
