/* The driver has its own section, so .text and .rodata measure the model and the library routines that it needs.
   QEMU loads every section where it runs. */
ENTRY(boot)
SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .driver code_start : { KEEP(*(.text.start)) *-driver*.o(.text* .rodata* .srodata*) }
  .text : { *(.text*) }
  .rodata : { *(.rodata* .srodata*) }
  .data ram_start : { *(.data* .sdata*) }
  .bss (NOLOAD) : { *(.bss* .sbss* COMMON) }
  heap_start = .;
  stack_top = ram_start + ram_bytes;
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
