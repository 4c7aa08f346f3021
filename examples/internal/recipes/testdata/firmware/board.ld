/* qemu-user maps whole pages, so what the program uses has pages of its own. */
ENTRY(_start)
MEMORY {
  CODE (rx) : ORIGIN = 0x08000000, LENGTH = 64K
  FLASH (r) : ORIGIN = 0x08010000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
SECTIONS {
  .text : { *(.text .text.*) } >CODE
  .rodata : ALIGN(4K) { *(.rodata .rodata.* .srodata .srodata.*) } >CODE
  .ARM.exidx : ALIGN(4K) { *(.ARM.exidx*) } >CODE
  .data : { ram_start = .; *(.data .data.* .sdata .sdata.*) } >RAM AT>FLASH
  INCLUDE profile.ld
  .bss : ALIGN(4K) { *(.bss .bss.* .sbss .sbss.*) ram_end = .; } >RAM
}
