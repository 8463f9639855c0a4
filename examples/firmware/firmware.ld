/* Both of QEMU's boards have memory at these addresses. Give ARENA its own bank where a chip has a faster one. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
  RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 4K
  ARENA (rw) : ORIGIN = 0x20001000, LENGTH = 124K
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  /* Inference takes at most 1 KiB of it. */
  .stack (NOLOAD) : { . += 2K; stack_top = .; } > RAM

  .data : ALIGN(4) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_values = LOADADDR(.data);
  .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM

  /* Neither loaded nor cleared: the arena may hold anything before model_init. */
  .arena (NOLOAD) : { *(.arena) } > ARENA
}
