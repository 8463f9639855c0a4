/* The bare-metal platform: QEMU's Cortex-M and RISC-V boards, with files by semihosting. It uses no library. */
#include "driver.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

enum { OPEN = 0x01, PRINT = 0x04, WRITE = 0x05, READ = 0x06, EXIT = 0x18 };
enum { READ_BINARY = 1, WRITE_BINARY = 5, EXIT_OK = 0x20026, EXIT_ERROR = 0x20023 };
enum { GUARD_BYTES = 256, GUARD = 0x5C, WATCHED_WORDS = 2048, UNTOUCHED = 0x57AC57AC, MAX_TIMED_CALLS = 1 << 16 };

extern uint8_t heap_start[], stack_top[];
void boot(void);

static void fault(void) { fail("the processor faulted\n"); }

#if defined(__riscv)

__asm__(".pushsection .text.start\n.global start\nstart: la sp, stack_top\nj boot\n.popsection");

#define CSR(instruction) ".option push\n.option arch, +zicsr\n" instruction "\n.option pop"
#define STACK_POINTER "mv %0, sp"

static __attribute__((noinline)) uintptr_t semihost(uintptr_t request, uintptr_t argument) {
  register uintptr_t a0 __asm__("a0") = request, a1 __asm__("a1") = argument;
  __asm__ volatile(".balign 16\n.option push\n.option norvc\nslli x0, x0, 31\nebreak\nsrai x0, x0, 7\n.option pop"
                   : "+r"(a0)
                   : "r"(a1)
                   : "memory");
  return a0;
}

static __attribute__((aligned(4))) void trap(void) { fault(); }

static void start_board(void) { __asm__ volatile(CSR("csrw mtvec, %0") : : "r"(trap)); }

static inline uint32_t ticks(void) {
  uint32_t count;
  __asm__ volatile(CSR("csrr %0, minstret") : "=r"(count));
  return count;
}

#else

#define STACK_POINTER "mov %0, sp"

__attribute__((section(".vectors"), used)) static const struct {
  void *stack;
  void (*handlers[6])(void);
} vectors = {stack_top, {boot, fault, fault, fault, fault, fault}};

static uintptr_t semihost(uintptr_t request, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = request, r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

#if defined(__ARM_ARCH_6M__) /* the nRF51's TIMER0; this processor faults on any unaligned access */

static void start_board(void) {
  REGISTER(0x40008508) = 3; /* 32 bits */
  REGISTER(0x40008510) = 0; /* no prescaler */
  REGISTER(0x40008000) = 1; /* start */
}

static inline uint32_t ticks(void) {
  REGISTER(0x40008040) = 1; /* capture */
  return REGISTER(0x40008540);
}

#else /* the counter in the MPS boards' FPGA I/O block */

static void start_board(void) {
  REGISTER(0xE000ED88) = 0xFu << 20; /* CPACR: floating point and Helium */
#if defined(TRAP_UNALIGNED)
  REGISTER(0xE000ED14) |= 1u << 3; /* CCR.UNALIGN_TRP */
#endif
  __asm__ volatile("dsb\nisb");
}

#if defined(__ARM_FEATURE_MVE)
static inline uint32_t ticks(void) { return REGISTER(0x49302018); }
#else
static inline uint32_t ticks(void) { return REGISTER(0x40028018); }
#endif

#endif
#endif

static uintptr_t job, results;
static uint8_t *heap = heap_start;
static uint32_t call_ticks[MAX_TIMED_CALLS], timed_calls, call_depth;

static uintptr_t file_request(uintptr_t request, uintptr_t first, uintptr_t second, uintptr_t third) {
  uintptr_t block[] = {first, second, third};
  return semihost(request, (uintptr_t)block);
}

void fail(const char *message) {
  semihost(PRINT, (uintptr_t)message);
  semihost(EXIT, EXIT_ERROR);
}

void read_job(void *data, size_t size_bytes) {
  if (size_bytes && file_request(READ, job, (uintptr_t)data, size_bytes)) fail("job.bin is too short\n");
}

void write_results(const void *data, size_t size_bytes) { file_request(WRITE, results, (uintptr_t)data, size_bytes); }

/* The address is an odd multiple of the alignment. */
void *allocate(size_t size_bytes, size_t alignment) {
  uint8_t *memory = (uint8_t *)(((uintptr_t)heap + GUARD_BYTES + 31) / 32 * 32 + alignment);
  heap = memory + size_bytes + GUARD_BYTES;
  if (heap > stack_top - 8 * WATCHED_WORDS) fail("the board has too little RAM\n");
  for (int i = 0; i < GUARD_BYTES; i++) memory[-1 - i] = memory[size_bytes + i] = GUARD;
  return memory;
}

void check_guards(const void *memory, size_t size_bytes) {
  const uint8_t *bytes = memory;
  for (int i = 0; i < GUARD_BYTES; i++) {
    if (bytes[-1 - i] != GUARD || bytes[size_bytes + i] != GUARD) fail("a byte outside the arena was written\n");
  }
}

/* Only outermost calls are recorded: a subgraph's count towards the step that runs it. */
int timed_call(int (*kernel)(const void *), const void *call) {
  call_depth++;
  uint32_t start = ticks();
  int status = kernel(call);
  uint32_t spent = ticks() - start;
  if (timed_calls == MAX_TIMED_CALLS) fail("too many calls to profile\n");
  if (--call_depth == 0) call_ticks[timed_calls++] = spent;
  return status;
}

int measure(int (*infer)(void)) {
  volatile uint32_t *stack;
  __asm__ volatile(STACK_POINTER : "=r"(stack));
  volatile uint32_t *deepest = stack - WATCHED_WORDS;
  for (volatile uint32_t *word = deepest; word < stack; word++) *word = UNTOUCHED;
  timed_calls = 0;
  uint32_t start = ticks();
  int status = infer();
  uint32_t spent = ticks() - start;
  while (deepest < stack && *deepest == UNTOUCHED) deepest++;
  run_figures figures = {status, spent, (uint32_t)(stack - deepest) * sizeof *stack, timed_calls};
  write_results(&figures, sizeof figures);
  write_results(call_ticks, timed_calls * sizeof *call_ticks);
  return status;
}

void boot(void) {
  static const char job_name[] = "job.bin", results_name[] = "results.bin";
  start_board();
  job = file_request(OPEN, (uintptr_t)job_name, READ_BINARY, sizeof job_name - 1);
  results = file_request(OPEN, (uintptr_t)results_name, WRITE_BINARY, sizeof results_name - 1);
  run_job();
  semihost(EXIT, EXIT_OK);
}
