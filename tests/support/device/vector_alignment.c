/* A QEMU plugin that stops at a Helium access whose elements are misaligned. The chip faults there; QEMU does not. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From QEMU's plugin interface, whose header is not packaged. */
typedef void on_access(unsigned cpu, uint32_t access, uint64_t address, void *context);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t id, void *block));
void qemu_plugin_register_vcpu_mem_cb(void *instruction, on_access *, int flags, int directions, void *context);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
const void *qemu_plugin_insn_data(const void *instruction);
uint64_t qemu_plugin_insn_vaddr(const void *instruction);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
enum { NO_REGISTERS = 0, READS_AND_WRITES = 3 };
int qemu_plugin_version = 1;

/* The first halfword of a vector or floating-point load or store. */
enum { TRANSFER_MASK = 0xEE00, TRANSFER = 0xEC00 };

static void check(unsigned cpu, uint32_t access, uint64_t address, void *place) {
  if (address % (1u << qemu_plugin_mem_size_shift(access)) == 0 || qemu_plugin_mem_size_shift(access) > 2) return;
  fprintf(stderr, "the instruction at %p made a misaligned vector access\n", place);
  _Exit(1);
}

static void watch(uint64_t id, void *block) {
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
    void *instruction = qemu_plugin_tb_get_insn(block, i);
    uint16_t first;
    memcpy(&first, qemu_plugin_insn_data(instruction), sizeof first);
    if ((first & TRANSFER_MASK) != TRANSFER) continue;
    void *place = (void *)(uintptr_t)qemu_plugin_insn_vaddr(instruction);
    qemu_plugin_register_vcpu_mem_cb(instruction, check, NO_REGISTERS, READS_AND_WRITES, place);
  }
}

int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, watch);
  return 0;
}
