/* The driver's start, files and memory on an emulated Cortex-M or RISC-V board. Files are reached by semihosting.
 *
 * It also supplies the functions that instrumenting flags make a compiler call.
 */

#define PLAIN __attribute__((used, no_instrument_function))

enum { OPEN = 0x01, PRINT = 0x04, WRITE = 0x05, READ = 0x06, EXIT = 0x18 };
enum { READ_BINARY = 1, WRITE_BINARY = 5, EXIT_OK = 0x20026, EXIT_ERROR = 0x20023 };

extern uint8_t check_memory[];

#if defined(__riscv)

__asm__(
    ".pushsection .start, \"ax\"\n"
    ".global check_start\n"
    ".option push\n"
    ".option norelax\n"
    ".option norvc\n"
    "check_start: la sp, check_stack_top\n"
    "  la t0, 1f\n"
    "  .word 0x30529073\n" /* csrw mtvec, t0, which assemblers file under different extensions */
    "  call main\n"
    "1: call check_fault\n"
    ".balign 16\n"
    ".global check_semihost\n"
    "check_semihost: slli x0, x0, 31\n"
    "  ebreak\n"
    "  srai x0, x0, 7\n"
    "  ret\n"
    ".option pop\n"
    ".popsection");

#else

__asm__(
    ".pushsection .vectors, \"a\"\n"
    ".word check_stack_top, check_start\n"
    ".rept 14\n"
    ".word check_fault\n"
    ".endr\n"
    ".popsection\n"
    ".pushsection .start, \"ax\"\n"
    ".syntax unified\n"
    ".global check_start, check_semihost\n"
    ".thumb_func\n"
    "check_start: ldr r0, =check_stack_top\n"
    "  mov sp, r0\n"
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    "  ldr r0, =0xE000ED88\n" /* CPACR: allow floating point and Helium */
    "  ldr r1, =0xF00000\n"
    "  str r1, [r0]\n"
    "  dsb\n"
    "  isb\n"
#endif
#if !defined(__ARM_FEATURE_UNALIGNED)
    "  ldr r0, =0xE000ED14\n" /* CCR: a build that promises no unaligned access is held to it */
    "  ldr r1, [r0]\n"
    "  movs r2, #8\n"
    "  orrs r1, r2\n"
    "  str r1, [r0]\n"
#endif
    "  bl main\n"
    ".thumb_func\n"
    "check_semihost: bkpt 0xab\n"
    "  bx lr\n"
    ".ltorg\n"
    ".popsection");

#endif

#if defined(CHECK_MAILBOX) /* Unicorn has no semihosting, so unicorn_board.py serves the same requests from here */
static uintptr_t check_semihost_by_mail(uintptr_t request, uintptr_t argument) {
  volatile uint32_t *mailbox = (volatile uint32_t *)CHECK_MAILBOX;
  __asm__ volatile("" : : : "memory");
  mailbox[request] = argument;
  const uintptr_t result = mailbox[0];
  __asm__ volatile("" : : : "memory");
  return result;
}
#define check_semihost check_semihost_by_mail
#else
uintptr_t check_semihost(uintptr_t request, uintptr_t argument);
#endif

static uintptr_t script, answers;

static uintptr_t file_request(uintptr_t request, uintptr_t first, uintptr_t second, uintptr_t third) {
  volatile uintptr_t block[] = {first, second, third};
  return check_semihost(request, (uintptr_t)block);
}

static void fail(const char *message) {
  check_semihost(PRINT, (uintptr_t)message);
  for (;;) check_semihost(EXIT, EXIT_ERROR);
}

static void finish(void) {
  for (;;) check_semihost(EXIT, EXIT_OK);
}

static void open_files(void) {
  static const char script_name[] = "script.bin", answers_name[] = "answers.bin";
  script = file_request(OPEN, (uintptr_t)script_name, READ_BINARY, sizeof script_name - 1);
  answers = file_request(OPEN, (uintptr_t)answers_name, WRITE_BINARY, sizeof answers_name - 1);
}

static void read_script(void *data, size_t size_bytes) {
  if (file_request(READ, script, (uintptr_t)data, size_bytes)) fail("it ran past its script\n");
}

static void write_answers(const void *data, size_t size_bytes) {
  file_request(WRITE, answers, (uintptr_t)data, size_bytes);
}

/* The linker script has made the room. */
static uint8_t *reserve(size_t size_bytes) { return check_memory; }

PLAIN void check_fault(void) { fail("the processor faulted\n"); }

__attribute__((used)) uintptr_t __stack_chk_guard = 0x5AFEC0DE;
PLAIN void __stack_chk_fail(void) { fail("it overwrote a stack canary\n"); }

/* Like a real tracer, these change the argument registers. */
#if defined(__riscv)
#define SPOIL_REGISTERS() __asm__ volatile("li a0, -1\nli a1, -1\nli a2, -1\nli a3, -1" : : : "a0", "a1", "a2", "a3")
#else
#define SPOIL_REGISTERS() \
  __asm__ volatile("mov r0, sp\nmov r1, sp\nmov r2, sp\nmov r3, sp\nmov ip, sp" : : : "r0", "r1", "r2", "r3", "ip")
#endif
PLAIN void __cyg_profile_func_enter(void *function, void *caller) { SPOIL_REGISTERS(); }
PLAIN void __cyg_profile_func_exit(void *function, void *caller) { SPOIL_REGISTERS(); }

/* Coverage counters count, and nothing reads them. */
PLAIN void __gcov_init(void *counters) {}
PLAIN void __gcov_exit(void) {}
PLAIN void __gcov_merge_add(void *counters, unsigned count) {}

#if defined(__arm__) /* -pg: the caller has pushed its own return address */
__asm__(
    ".pushsection .start, \"ax\"\n"
    ".global __gnu_mcount_nc\n"
    ".thumb_func\n"
    "__gnu_mcount_nc: mov ip, lr\n"
    "  push {r0}\n"
    "  ldr r0, [sp, #4]\n"
    "  mov lr, r0\n"
    "  pop {r0}\n"
    "  add sp, #4\n"
    "  bx ip\n"
    ".popsection");
#endif
