/* The emulator loads every section where it runs. The addresses and sizes are defined ahead of this text. */
ENTRY(check_start)
SECTIONS {
  .vectors check_vectors_address : { KEEP(*(.vectors)) }
  .text check_ram_start : { KEEP(*(.start)) *(.text*) }
  .rodata : { *(.rodata* .srodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  .data ALIGN(4096) : { *(.data* .sdata* .got* .init_array* .fini_array*) }
  .bss : { *(.bss* .sbss* COMMON) }
  check_memory = ALIGN(4096);
  check_stack_top = check_ram_end;
  ASSERT(check_memory + check_free_bytes <= check_ram_end, "the emulated board has too little memory")
}
