/* A console, by semihosting: QEMU's, or a debugger's. And the core's cycle counter. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

void print(const char *text);
void print_number(unsigned number);

/* Cycles since reset, modulo 2^32. It stays 0 where there is no counter, as under QEMU. */
uint32_t cycles(void);

#endif
