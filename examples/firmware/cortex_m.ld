/* A Cortex-M with 256 KiB of RAM. The stack comes first, so that it overflows out of RAM, not into the arena. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .stack (NOLOAD) : { stack_start = .; . += 2K; stack_end = .; } > RAM
  .bss (NOLOAD) : { zeros_start = .; *(.bss* COMMON) . = ALIGN(4); zeros_end = .; } > RAM
  .data : { *(.data*) } > RAM
  ASSERT(SIZEOF(.data) == 0, "reset() gives variables no initial values")
}
