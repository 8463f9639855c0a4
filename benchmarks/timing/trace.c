/* A QEMU plugin that records what a model runs, step by step. It reads setup.txt and writes trace.txt.

   setup.txt has the numbers of `setup`, in order, and then for each step the count of its spans and those spans.
   The function at `mark` reads the arena's first byte to start the record, and again to end it. A step begins when the
   runner reads its entry in the table of steps.

   Each line of trace.txt is a kind, a step and numbers:
     0 FROM FROM_LENGTH TO TO_LENGTH COUNT    one block of instructions followed another
     1 ADDRESS MISALIGNED LINES TOUCHES[4]    an instruction's extra transfers, misses in flash and accesses by role
     2 JUMPS RUNS                             code lines that missed in flash, after a jump and in sequence
     3 ADDRESS                                an instruction of the runner
   Flash has 16-byte lines behind caches of 64 code and 8 data lines, as on an STM32F4. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t id;
extern void qemu_plugin_register_vcpu_tb_trans_cb(id, void (*)(id, void *));
extern void qemu_plugin_register_vcpu_tb_exec_cb(void *, void (*)(unsigned, void *), int, void *);
extern void qemu_plugin_register_vcpu_mem_cb(void *, void (*)(unsigned, uint32_t, uint64_t, void *), int, int, void *);
extern size_t qemu_plugin_tb_n_insns(const void *), qemu_plugin_insn_size(const void *);
extern void *qemu_plugin_tb_get_insn(const void *, size_t);
extern uint64_t qemu_plugin_insn_vaddr(const void *), qemu_plugin_tb_vaddr(const void *);
extern unsigned qemu_plugin_mem_size_shift(uint32_t);
int qemu_plugin_version = 1;

enum { LINE = 16, CODE_LINES = 64, DATA_LINES = 8, ROLES = 4, READS_AND_WRITES = 3 };

typedef struct { uint32_t start, end; } range;
typedef struct { range bytes; uint32_t role; } span;
typedef struct { uint32_t count; span *spans; } operands;
typedef struct edge { struct block *from, *to; uint64_t count; struct edge *next, *next_seen; } edge;
typedef struct access {
  uint32_t address;
  bool is_seen;
  uint64_t misaligned, lines, touches[ROLES];
  struct access *next_seen;
} access;
typedef struct block { uint32_t start, end, length; edge *edges; access accesses[]; } block;

static struct {
  range flash, mark, steps;
  uint32_t step_bytes;
  uint32_t is_cold; /* each call finds none of its code in the cache, as when it takes turns with other kernels */
} setup;
static operands *by_step;

static FILE *out;
static block *previous;
static edge *seen_edges;
static access *seen_accesses;
static uint32_t arena, step, code[CODE_LINES], data[DATA_LINES];
static uint64_t fetches[2];
static bool running;

static bool within(range bytes, uint64_t address) { return bytes.start <= address && address < bytes.end; }

static bool misses(uint32_t *cache, int ways, uint32_t line) {
  if (cache[0] == line) return false;
  int way = 0;
  while (way < ways - 1 && cache[way] != line) way++;
  const bool missed = cache[way] != line;
  memmove(cache + 1, cache, way * sizeof *cache);
  cache[0] = line;
  return missed;
}

/* Writes and clears all that was counted since the step began. */
static void end_step(void) {
  for (edge *e = seen_edges; e; e->count = 0, e = e->next_seen)
    fprintf(out, "0 %u %u %u %u %u %lu 0 0\n", step, e->from->start, e->from->length, e->to->start, e->to->length, e->count);
  for (access *a = seen_accesses, *next; a; a = next) {
    const uint64_t *t = a->touches;
    fprintf(out, "1 %u %u %lu %lu %lu %lu %lu %lu\n", step, a->address, a->misaligned, a->lines, t[0], t[1], t[2], t[3]);
    next = a->next_seen;
    *a = (access){.address = a->address};
  }
  fprintf(out, "2 %u %lu %lu 0 0 0 0 0\n", step, fetches[0], fetches[1]);
  seen_edges = NULL, seen_accesses = NULL;
  fetches[0] = fetches[1] = 0;
}

static void executed(unsigned cpu, void *self) {
  block *b = self;
  if (running && previous) {
    edge *e = previous->edges;
    while (e && e->to != b) e = e->next;
    if (!e) {
      e = malloc(sizeof *e);
      *e = (edge){.from = previous, .to = b, .next = previous->edges};
      previous->edges = e;
    }
    if (!e->count++) e->next_seen = seen_edges, seen_edges = e;
    for (uint32_t line = b->start / LINE; line * LINE < b->end; line++)
      fetches[line > b->start / LINE || previous->end == b->start] += misses(code, CODE_LINES, line);
  }
  previous = b;
}

static access *seen(access *a) {
  if (!a->is_seen) a->is_seen = true, a->next_seen = seen_accesses, seen_accesses = a;
  return a;
}

static void read_step(const access *a, uint32_t offset) {
  if (offset / setup.step_bytes != step) {
    end_step();
    step = offset / setup.step_bytes;
  }
  if (offset % setup.step_bytes) return;
  fprintf(out, "3 %u %u 0 0 0 0 0 0\n", step, a->address);
  if (setup.is_cold) memset(code, 0, sizeof code);
}

static void accessed(unsigned cpu, uint32_t info, uint64_t wide_address, void *self) {
  if (!running) return;
  const uint32_t address = (uint32_t)wide_address, size = 1u << qemu_plugin_mem_size_shift(info);
  if (address % size) seen(self)->misaligned += size >= 4 && address % 2 ? 2 : 1;
  if (within(setup.flash, address)) {
    if (within(setup.steps, address)) read_step(self, address - setup.steps.start);
    if (misses(data, DATA_LINES, address / LINE)) seen(self)->lines++;
    return;
  }
  for (const span *s = by_step[step].spans, *end = s + by_step[step].count; s < end; s++) {
    if (within(s->bytes, address - arena)) {
      seen(self)->touches[s->role]++;
      return;
    }
  }
}

static void marked(unsigned cpu, uint32_t info, uint64_t address, void *unused) {
  if (qemu_plugin_mem_size_shift(info)) return;
  arena = (uint32_t)address;
  running = !running;
  if (running) return;
  end_step();
  fflush(out);
}

static void translated(id plugin, void *tb) {
  const size_t length = qemu_plugin_tb_n_insns(tb);
  const uint32_t start = (uint32_t)qemu_plugin_tb_vaddr(tb);
  for (size_t i = 0; i < length && within(setup.mark, start); i++)
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(tb, i), marked, 0, READS_AND_WRITES, NULL);
  if (!within(setup.flash, start)) return;
  block *b = calloc(1, sizeof *b + length * sizeof(access));
  for (size_t i = 0; i < length; i++) {
    void *instruction = qemu_plugin_tb_get_insn(tb, i);
    b->accesses[i].address = qemu_plugin_insn_vaddr(instruction);
    b->end = b->accesses[i].address + qemu_plugin_insn_size(instruction);
    qemu_plugin_register_vcpu_mem_cb(instruction, accessed, 0, READS_AND_WRITES, b->accesses + i);
  }
  b->start = start, b->length = length;
  qemu_plugin_register_vcpu_tb_exec_cb(tb, executed, 0, b);
}

static void read_numbers(FILE *in, void *numbers, size_t size_bytes) {
  for (size_t i = 0; i < size_bytes / sizeof(uint32_t); i++)
    if (fscanf(in, "%u", (uint32_t *)numbers + i) != 1) abort();
}

int qemu_plugin_install(id plugin, const void *info, int argc, char **argv) {
  FILE *in = fopen("setup.txt", "r");
  out = fopen("trace.txt", "w");
  if (!in || !out) return -1;
  read_numbers(in, &setup, sizeof setup);
  const uint32_t steps = (setup.steps.end - setup.steps.start) / setup.step_bytes;
  by_step = calloc(steps, sizeof *by_step);
  for (operands *own = by_step; own < by_step + steps; own++) {
    read_numbers(in, &own->count, sizeof own->count);
    own->spans = calloc(own->count, sizeof(span));
    read_numbers(in, own->spans, own->count * sizeof(span));
  }
  fclose(in);
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
  return 0;
}
