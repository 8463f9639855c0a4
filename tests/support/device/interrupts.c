/* Stands in for `net_invoke` on an MPS board, and runs it under a timer whose handler uses every register that it may.
 *
 * The handler also runs the model itself now and then, in an arena of its own. With FORGETS_CONTEXT the processor is
 * told not to stack floating-point and vector registers, as a task switch that knows nothing of them would not.
 */
#include "net.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define VTOR REGISTER(0xE000ED08)
#define FPCCR REGISTER(0xE000EF34)

enum { HARD_FAULT = 3, SYSTICK = 15, RUNS_AND_INTERRUPTS = 7, LEAST_INTERRUPTS = 500, NESTED_EVERY = 256 };

int __real_net_invoke(uint8_t *arena);
void fail(const char *message);

static void (*vectors[16])(void) __attribute__((aligned(1024)));
static uint8_t second[NET_ARENA_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT)));
static volatile uint32_t interrupts;

static void fault(void) { fail("the processor faulted\n"); }

static void tick(void) {
  SYSTICK_CONTROL = 0;
  if (++interrupts % NESTED_EVERY == 0 && __real_net_invoke(second)) fail("the handler's inference failed\n");
  __asm__ volatile("mvn r0, #0\n mov r1, r0\n mov r2, r0\n mov r3, r0\n mov r12, r0\n msr APSR_nzcvqg, r0\n"
                   "vmov d0, r0, r0\n vmov d1, r0, r0\n vmov d2, r0, r0\n vmov d3, r0, r0\n"
                   "vmov d4, r0, r0\n vmov d5, r0, r0\n vmov d6, r0, r0\n vmov d7, r0, r0\n"
                   "vmov d8, r0, r0\n vmov d15, r0, r0\n"
#if defined(__ARM_FEATURE_MVE)
                   "vmsr p0, r0\n mov r1, #5\n dlstp.8 lr, r1\n 1: vadd.i8 q0, q0, q1\n letp lr, 1b\n"
#endif
                   :
                   :
                   : "r0", "r1", "r2", "r3", "r12", "lr", "cc", "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8", "d15");
  SYSTICK_RELOAD = 300 + interrupts * 37 % 101; /* uneven, so that it meets every instruction of a loop */
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = RUNS_AND_INTERRUPTS;
}

int __wrap_net_invoke(uint8_t *arena) {
  vectors[HARD_FAULT] = fault;
  vectors[SYSTICK] = tick;
  VTOR = (uint32_t)vectors;
#if defined(FORGETS_CONTEXT)
  FPCCR = 0;
  __asm__ volatile("mrs r0, control\n bic r0, r0, #4\n msr control, r0\n isb" : : : "r0", "memory");
#endif
  net_init(second);
  interrupts = 0;
  SYSTICK_RELOAD = 300;
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = RUNS_AND_INTERRUPTS;
  const int status = __real_net_invoke(arena);
  SYSTICK_CONTROL = 0;
  if (interrupts < LEAST_INTERRUPTS) fail("there were too few interrupts\n");
  return status;
}
