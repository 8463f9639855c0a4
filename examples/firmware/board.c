/* Start-up code and a console for a Cortex-M. */
#include "board.h"

#include <stdint.h>
#include <string.h>

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, EXIT_OK = 0x20026, EXIT_ERROR = 0x20023 };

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

static void fault(void) {
  print("the processor faulted\n");
  semihost(SYS_EXIT, EXIT_ERROR);
}

void reset(void) {
  *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: turn on floating point and Helium */
  __asm__ volatile("dsb\nisb" : : : "memory");
  memcpy(data_start, data_values, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  semihost(SYS_EXIT, main() ? EXIT_ERROR : EXIT_OK);
}

__attribute__((section(".vectors"), used)) static const struct {
  void *stack;
  void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};
