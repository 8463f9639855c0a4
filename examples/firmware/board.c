/* Start-up code, a console and a cycle counter for a Cortex-M. */
#include "board.h"

#include <stdint.h>
#include <string.h>

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, EXIT_OK = 0x20026, EXIT_ERROR = 0x20023 };

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CPACR REGISTER(0xE000ED88)
#define DEMCR REGISTER(0xE000EDFC)
#define DWT_CTRL REGISTER(0xE0001000)
#define DWT_CYCCNT REGISTER(0xE0001004)
#define DWT_LAR REGISTER(0xE0001FB0)
enum { TRCENA = 1 << 24, NOCYCCNT = 1 << 25, CYCCNTENA = 1 };

extern uint8_t stack_top[], data_start[], data_end[], data_values[], bss_start[], bss_end[];
int main(void);

static void semihost(uintptr_t request, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = request, r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text) { semihost(SYS_WRITE0, (uintptr_t)text); }

void print_number(unsigned number) {
  if (number >= 10) print_number(number / 10);
  print((const char[]){(char)('0' + number % 10), '\0'});
}

static void start_counter(void) {
  DEMCR |= TRCENA;
  DWT_LAR = 0xC5ACCE55; /* a Cortex-M7 ignores the writes below without this key */
  if (!(DWT_CTRL & NOCYCCNT)) {
    DWT_CYCCNT = 0;
    DWT_CTRL |= CYCCNTENA;
  }
}

uint32_t cycles(void) { return DWT_CTRL & CYCCNTENA ? DWT_CYCCNT : 0; }

static void fault(void) {
  print("the processor faulted\n");
  semihost(SYS_EXIT, EXIT_ERROR);
}

void reset(void) {
  CPACR |= 0xFu << 20; /* turn on floating point and Helium */
  __asm__ volatile("dsb\nisb" : : : "memory");
  memcpy(data_start, data_values, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  start_counter();
  semihost(SYS_EXIT, main() ? EXIT_ERROR : EXIT_OK);
}

__attribute__((section(".vectors"), used)) static const struct {
  void *stack;
  void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};
